# shellcheck shell=bash
# Completes jobprof's commands and options, which it takes from the command's own help.

_jobprof_formats() {
    case $1 in
    export) echo perfetto chrome otf2 hatchet folded pprof ;;
    report) echo text json csv html ;;
    diff | site) echo text json csv ;;
    *) echo text json ;;
    esac
}

_jobprof() {
    local program=${COMP_WORDS[0]} command=${COMP_WORDS[1]} words='' listed=''
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    COMPREPLY=()
    # What follows `--` is another command.
    [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]] || return 0
    # Bash splits `--format=json` at the sign.
    if [[ $word == = ]]; then
        word=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if ((COMP_CWORD == 1)); then
        words="$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z]*\) .*/\1/p') --help --version"
    elif [[ $word == -* ]]; then
        words="$("$program" "$command" --help 2>/dev/null |
            grep -oE '^  (-[a-z-]+, )*-[a-z-]+' | grep -oE -e '--[a-z-]+') --help"
    else
        case $previous in
        --format) words=$(_jobprof_formats "$command") ;;
        --table) words=$("$program" report --format csv - 2>&1 | sed 's/.*--table: //; s/;.*//; s/,//g') ;;
        --mode) words="overview top-loops all" ;;
        --precision) words="SP DP all" ;;
        --scaling) words="strong weak" ;;
        --guard) words="elapsed window region mpi kernel function" ;;
        --kernels) words="AVX-512 AVX2 SSE portable" ;;
        --by) words="user account executable job finding" ;;
        --profile) words="default mpi regions gpu io sample trace roofline large light quiet" ;;
        config) words="check show keys" ;;
        top) words=$(timeout 2 squeue --me --noheader --states=running --format=%i 2>/dev/null) ;;
        esac
    fi
    [[ $word != *,* ]] || listed=${word%,*},
    mapfile -t COMPREPLY < <(compgen -P "$listed" -W "$words" -- "${word##*,}")
}

complete -o default -F _jobprof jobprof
