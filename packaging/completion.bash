# Bash completion for Pashmina's tools. Options come from the tool's own --help.
# shellcheck shell=bash

_pashmina_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

_pashmina_complete() {
    local tool=${1/#\~/$HOME} word=$2 previous=$3 options
    COMPREPLY=()
    if [[ ${tool##*/} == oshrun* ]]; then
        case $previous in
        --bind-to) _pashmina_offer -W 'none core' -- "$word" && return ;;
        --launcher) _pashmina_offer -W 'local srun prterun mpirun hydra' -- "$word" && return ;;
        -H | --host | -hosts) _pashmina_offer -A hostname -- "$word" && return ;;
        -x | -genv) _pashmina_offer -A export -- "$word" && return ;;
        --wdir) _pashmina_offer -A directory -- "$word" && return ;;
        esac
    fi
    # Bash splits words at a colon.
    if [[ $previous == : && ${COMP_WORDS[COMP_CWORD - 2]} == --showme ]] ||
        [[ $previous == --showme && ${COMP_WORDS[COMP_CWORD]} == : ]]; then
        _pashmina_offer -W 'compile link command incdirs libdirs libs version' -- "${word#:}"
    elif [[ $word == -* ]]; then
        options=$("$tool" --help 2>/dev/null | grep -oE '(^|[[ ,])--?[[:alpha:]][[:alnum:]-]*' |
            tr -d '[ ,' | sort -u)
        _pashmina_offer -W "$options" -- "$word"
    fi
}

complete -o default -F _pashmina_complete \
    osh{run,info,cc,c++,cxx,CC,fort} osh{run,info,cc,c++,cxx,CC,fort}.pashmina
