# What bash reads before a user's script. $2 is the user's BASH_ENV, which nested scripts get back.
if [[ -n $2 ]]; then
    export BASH_ENV=$2
fi
set --
shopt -s inherit_errexit 2>/dev/null # bash 4.4 brought it
set -e -o pipefail

# Begins a command that writes into a pipe. It succeeds if SIGPIPE ends it.
_bo_writer() {
    trap 'exit 0' PIPE
    trap '_bo_end_writer "$?" "${PIPESTATUS[@]}"' EXIT
    _bo_relayed=${1-}
}

# Python ignores SIGPIPE, and exits with 1 as for any exception. So only its words can tell.
# This passes them on, and exits with 10 if the last exception was a broken pipe, or 11 if another.
_bo_relay() {
    exec awk '
        { print; fflush() }
        /^Exception ignored/ { is_exiting = 1 }
        !is_exiting && /^Traceback / { last = 11 }
        !is_exiting && /^BrokenPipeError/ { last = 10 }
        END { exit last }
    ' >&2
}

_bo_end_writer() {
    local status=$1 last_exception=0
    if [[ -n $_bo_relayed ]]; then
        status=$2 last_exception=${3-0}
    fi
    # 141 is SIGPIPE. 120 is Python's status when it cannot flush its output at its exit.
    case $status,$last_exception in
    141,* | 1,10 | 120,10 | 120,0) exit 0 ;;
    *) exit "$status" ;;
    esac
}

# The background jobs that the script has not dealt with: each one's subshell level, by process id.
_bo_jobs=()
_bo_has_killed_by_name=

# Bash's own `wait` without arguments succeeds however the jobs ended. This fails if one crashed.
wait() {
    local _bo_status=0 _bo_failure=0 _bo_pid
    if (($#)); then
        builtin wait "$@" || _bo_status=$?
        if ((_bo_status)); then # the script has been told
            _bo_forget "$@"
        fi
        return "$_bo_status"
    fi
    for _bo_pid in "${!_bo_jobs[@]}"; do
        [[ ${_bo_jobs[_bo_pid]-} == "$BASH_SUBSHELL" ]] || continue
        _bo_status=0
        builtin wait "$_bo_pid" || _bo_status=$?
        if ((_bo_status > 128)) && builtin kill -0 "$_bo_pid" 2>/dev/null; then
            return "$_bo_status" # a trapped signal has ended the wait
        fi
        unset '_bo_jobs[_bo_pid]'
        # SIGHUP, SIGINT and SIGTERM ask a job to end. SIGKILL may be the kernel's, for memory.
        case $_bo_status,$_bo_has_killed_by_name in
        0,* | 129,* | 130,* | 143,* | 137,yes) ;;
        *) _bo_failure=$_bo_status ;;
        esac
    done
    builtin wait || return
    return "$_bo_failure"
}

# A job that the script ends has not crashed, whatever its status.
kill() {
    local _bo_target _bo_pids=
    for _bo_target; do
        case $_bo_target in
        %*)
            _bo_pids+=" $(jobs -p "$_bo_target" 2>/dev/null || true)"
            _bo_has_killed_by_name=yes
            ;;
        [0-9]*) _bo_pids+=" $_bo_target" ;;
        esac
    done
    builtin kill "$@" || return
    case ${1-},${2-} in
    -0,* | -[sn],0 | *STOP* | *CONT* | *USR[12]*) ;; # these end nothing
    *) IFS=' ' eval '_bo_forget $_bo_pids' ;;
    esac
}

pkill() {
    _bo_has_killed_by_name=yes
    command pkill "$@"
}

killall() {
    _bo_has_killed_by_name=yes
    command killall "$@"
}

disown() {
    builtin disown "$@" || return
    _bo_forget "${@-$!}"
}

# Takes process ids. Anything else, such as %1 or -n, may stand for any job.
_bo_forget() {
    local _bo_target
    for _bo_target; do
        case $_bo_target in
        '' | *[!0-9]*) _bo_jobs=() ;;
        *) unset '_bo_jobs[10#$_bo_target]' ;;
        esac
    done
}

# So that the user's own exported functions still work in a nested bash.
export -f _bo_writer _bo_relay _bo_end_writer
