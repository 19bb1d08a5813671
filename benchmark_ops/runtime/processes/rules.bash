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

# So that the user's own exported functions still work in a nested bash.
export -f _bo_writer _bo_relay _bo_end_writer
