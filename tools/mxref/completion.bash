# shellcheck shell=bash
# Bash completion for mxref. It reads the command's own help, so it knows every command and key.

_mxref() {
    local program=$1 current=$2 previous=$3 command=() help candidates='' i
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            ((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$current")
            return
        fi
    done
    # A group's help lists commands; a command's starts with its usage.
    while help=$("$program" "${command[@]}" --help 2>/dev/null) && [[ $help != Usage:* ]] &&
        ((${#command[@]} + 1 < COMP_CWORD)); do
        command+=("${COMP_WORDS[${#command[@]} + 1]}")
    done
    if [[ $help != Usage:* ]]; then
        candidates=$(sed -n 's/^  \([a-z]*\) .*/\1/p' <<<"$help")
    elif [[ $current == -* ]]; then
        candidates=$(sed -n -e '/^The other keys/,$ { /^  --/p; d; }' \
            -e 's/^  \(--[a-z0-9-]*\) .*/\1/p' <<<"$help")
    elif [[ $previous == --level ]]; then
        candidates='smoke full exhaustive'
    elif [[ $previous =~ ^--[a-z0-9-]+$ ]]; then
        candidates=$("$program" help keys | sed -n "/^${previous#--}:/{n;n;s/[^ ]*\.[.F][^ ]*//g;p}")
    elif [[ $previous == "${command[-1]}" && ${help%%$'\n'*} == *OP[]\ ]* ]]; then
        candidates='decode encode quantize dequantize dot'
    fi
    mapfile -t COMPREPLY < <(compgen -W "$candidates" -- "$current" | sort -u)
}

complete -o default -F _mxref mxref
