"""A git repository that a test fills."""

import os
import subprocess

AUTHOR = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "t", "EMAIL": "t@example.org"}.items()
}


def git(folder, *arguments, **variables):
    command = ["git", "-C", folder, "-c", "protocol.file.allow=always", *arguments]
    done = subprocess.run(
        command, env=os.environ | AUTHOR | variables, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(str(text))


def commit_files(folder, files=None, subject="m", **variables):
    """Return the hash of a commit with these files, and with all that is there already."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / ".git").exists():
        git(folder, "init", "-b", "main")
    write_files(folder, files or {})
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "-m", subject, **variables)
    return git(folder, "rev-parse", "HEAD")
