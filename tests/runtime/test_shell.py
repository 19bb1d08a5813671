import os
import random
import subprocess
import sys

import pytest

from benchmark_ops.runtime.processes.pipelines import pipelines_in
from benchmark_ops.runtime.processes.shell import for_sh

PYTHON = f"{sys.executable} -S -c"
COUNT = f"{PYTHON} 'for n in range(10**7): print(n)'"
CRASH = "sh -c 'exit 7'"
SERVER = "sh -c 'trap \"exit 1\" TERM; while :; do sleep 0.02; done'"


def run(script, folder, shell="bash", **variables):
    job = for_sh({"command": script, "shell": shell})
    return subprocess.run(
        ["/bin/sh", "-c", job["command"]],
        cwd=folder,
        env={"PATH": os.environ["PATH"], **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=60,
    )


@pytest.mark.parametrize(
    ("script", "status"),
    [
        (f"{CRASH} | tee log", 7),
        (f"{CRASH} 2>&1 | tee log | cat", 7),
        (f"{CRASH} |& tee log", 7),
        (f"{CRASH}\necho done", 7),
        (f"{CRASH} | tee log && echo done", 7),
        (f"{CRASH} | head -1", 7),
        (f"yes | {CRASH} | head -1", 7),
        (f"{{ {CRASH}; echo done; }} | head -1", 7),
        (f"for n in 1 2; do {CRASH}; echo done; done | cat", 7),
        (f"x=$({CRASH}); echo done", 7),
        (f"x=$({CRASH}; echo more); echo done", 7),
        (f"x=$({CRASH} | head -1); echo done", 7),
        (f"f() {{ {CRASH} | cat; echo done; }}; f", 7),
        ("sh -c 'kill -SEGV $$' | head -1", 139),
        (f"true & {CRASH} & sleep 0.05 & wait; echo done", 7),
        (f"{CRASH} &\nsleep 0.1; /bin/true\nwait", 7),
        (f"{CRASH} | tee log & sleep 0.1; /bin/true; wait", 7),
        (f"set -u; for n in 1 2; do {CRASH} & done; wait", 7),
        (f"f() {{ {CRASH}&true|cat& }}; (f; wait)", 7),
        (f"sleep 5 & server=$!; {CRASH} & kill $server; wait", 7),
        (f"sleep 5 & {CRASH} & kill %1; wait", 7),
        (f"{{ sleep 0.1; {CRASH}; }} & kill -0 $!; wait", 7),
        (f"{CRASH} & sleep 0.1; kill $! || true; wait", 7),
        (f"true & {{ sleep 0.1; {CRASH}; }} & wait -n || true; wait", 7),
        (f"sleep 5 & s=$!; {CRASH} | cat & sleep 0.1 & wait $!; /bin/true; kill $s; wait", 7),
        ("no_such_program & wait", 127),
        ("sh -c 'kill -KILL $$' & wait", 137),
        (f"{PYTHON} 'import no_such_module' | head -1", 1),
        (f"{PYTHON} 'print(1, 2, sep=chr(10)); 1 / 0' | head -1 > first", 1),
        # It crashes after its reader has left, and then cannot flush either.
        (f"{PYTHON} 'import time; print(1); time.sleep(0.1); 1 / 0' | head -0", 120),
    ],
)
def test_a_crash_fails_the_script(script, status, tmp_path):
    done = run(script, tmp_path)
    assert (done.returncode, done.stdout) == (status, "")


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ("yes | head -1", "y"),
        ("set -euo pipefail; yes | cat | head -1 | cat; echo on", "y on"),
        ("yes | true; echo on", "on"),
        ("yes |& head -1", "y"),
        ("yes | grep -q y && echo found", "found"),
        ("if yes | grep -q y; then echo found; else echo lost; fi", "found"),
        ("if ! echo n | grep -q y; then echo absent; fi", "absent"),
        ('x="$(yes | head -1)"; y=`yes | sed 1q`; echo $x$y', "yy"),
        ("while :; do echo y; done | head -1", "y"),
        ("while :; do /bin/echo y; done | head -1", "y"),
        (f"{COUNT} | head -1", "0"),
        (f"PYTHONUNBUFFERED=1 {COUNT} | grep -q 5 && echo found", "found"),
        (f"{COUNT} 2>&1 | head -1", "0"),
        (f"{COUNT} | tee log | awk 'NR == 2 {{ print; exit }}'", "1"),
        (f"{CRASH} | cat || echo instead", "instead"),
        (f"if {CRASH} | head -1; then echo no; fi; echo on", "on"),
        (f'set +e; {CRASH} | cat; echo "${{PIPESTATUS[@]}}"', "7 0"),
        ("echo 'x=5' > settings; source settings; echo $x $#", "5 0"),
        ("sh -c 'false; echo sh'; bash -c 'false | true; false; echo bash'", "sh bash"),
        ("cat <<'E' | head -1\na | b\nE\necho on", "a | b on"),
        ("case b in a|b) echo 'x | y' | cat;; esac # a | b", "x | y"),
        ("[[ a =~ a|b ]] && echo $((1 | 2)) ${unset:-a|b}", "3 a|b"),
        ("f() { yes | head -1; }; export -f f; bash -c f", "y"),
        ("sleep 5 & jobs -p | wc -l; kill $!", "1"),
        ("set -u; wait; echo a & wait; echo b & wait $!; wait; echo on", "a b on"),
        ("sleep 5 & kill -9 $!; wait; echo on", "on"),
        ("yes | cat > /dev/null & kill $!; wait; echo on", "on"),
        ("sleep 5 | cat & kill -9 %1; wait; echo on", "on"),
        ('sleep 5 & /bin/sh -c "kill $!"; wait; echo on', "on"),
        (f"{SERVER} & sleep 0.1; kill $!; wait; echo on", "on"),
        (f"IFS=,; {SERVER} & sleep 0.1; kill %1; wait; echo on", "on"),
        (f"{SERVER} & trap 'kill $(jobs -p); wait' EXIT; sleep 0.1; echo on", "on"),
        (f"{CRASH} & wait $! || echo told; wait; echo on", "told on"),
        (f"{CRASH} & wait || echo $?; wait; echo on", "7 on"),
        ("sleep 0.05 & sleep 0.1 & wait -n; wait; echo on", "on"),
        ("sleep 0.05 & (wait); x=$(wait); { wait; } | cat; wait; echo on", "on"),
        (f"{CRASH} & disown; wait; echo on", "on"),
        ("trap : USR1; { sleep 0.1; kill -USR1 $$; sleep 0.2; } & wait || echo $?", "138"),
        ("case a in a) cat <<E &\nx & y\nE\n;; esac; wait; echo $((3 & 1)) 2>&1", "x & y 1"),
        ('echo "$(grep x /dev/null)"; export X=$(false); echo on', "on"),
    ],
)
def test_an_ordinary_script_works(script, printed, tmp_path):
    done = run(script, tmp_path)
    assert (done.returncode, " ".join(done.stdout.split())) == (0, printed), done.stderr


def test_a_virtual_environment_can_be_activated(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "v"], check=True)
    done = run("source v/bin/activate\ncommand -v python\ndeactivate", tmp_path)
    assert (done.returncode, done.stdout) == (0, f"{tmp_path}/v/bin/python\n")


def test_a_users_own_settings_do_not_change_the_rules(tmp_path):
    (tmp_path / "start").write_text("set +e; echo read")
    variables = {"BASH_ENV": "start", "ENV": "start", "SHELLOPTS": "noglob", "BASHOPTS": "failglob"}
    done = run("echo st*; bash -c 'false; echo nested'; false; echo no", tmp_path, **variables)
    assert (done.returncode, done.stdout.split()) == (1, ["start", "read", "nested"])


def test_errors_keep_their_words_and_their_lines(tmp_path):
    done = run("true\nno_such_program | head -1", tmp_path)
    assert done.stderr == "bash: line 2: no_such_program: command not found\n"


def test_in_sh_only_the_last_command_counts(tmp_path):
    assert run(f"{CRASH}\n{CRASH} | cat", tmp_path, shell="sh").returncode == 0


def test_pipelines_are_found_wherever_they_are_nested():
    commands = ["a", "a 'x | y' \\| z", 'a "x | ${y:-"|"}" 2>&1', "a >|f $'\\'|'", "((1 | 2))"]
    commands += ["[[ a == @(b|c) || d ]]", "{ a; b & }", "(a || b)", "x=(1 '|') a $((1|2))"]
    places = [
        "if @; then a; fi",
        "while a; do @; done",
        "for x do @; done",
        'a "$(@)"',
        "f() { @; }",
    ]
    places += ["case x in (a|b) @;; c|d) ;; esac", "a <(@)", "! @ && a", "a # x | y\n@"]
    places += ["a <<-'E'\nx | 'y\n\tE\n@", "function f { @; }", "time @"]
    generator = random.Random(14)
    for _ in range(300):
        members = generator.choices(commands, k=generator.randint(2, 4))
        script = generator.choice([" | ", "|", " |\n", " |& ", " \\\n| "]).join(members)
        for place in generator.choices(places, k=3):
            script = place.replace("@", f" {script}")
        found = [[script[start:end] for start, end in spans] for spans in pipelines_in(script)]
        assert found == [members], script


def test_after_a_pipe_time_is_a_program():
    assert pipelines_in("time a | time b | c") == [[(5, 6), (9, 15), (18, 19)]]


def test_any_text_gives_spans_in_order():
    pieces = [*"|&;()<>'\"`\\$#{}\n a", "$(", "<<", "case ", " in ", "if ", "[[ ", "esac", "do "]
    generator = random.Random(14)
    for _ in range(2000):
        script = "".join(generator.choices(pieces, k=20))
        for spans in pipelines_in(script):
            positions = [position for span in spans for position in span]
            assert positions == sorted(positions), script
            assert positions[-1] <= len(script), script
