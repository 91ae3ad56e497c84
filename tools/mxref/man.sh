# shellcheck shell=sh
# man.sh MXREF writes the man page from the command's own help, so that the two cannot differ.
set -eu
mxref=$1

print_verbatim() {
    echo .nf
    sed 's/\\/\\e/g; s/-/\\-/g; s/^[.'\'']/\\\&&/'
    echo .fi
}

# print_command NAME...: a command, or each command of a group.
print_command() {
    help=$("$mxref" "$@" --help)
    case $help in
    Usage:*)
        echo ".SS mxref $*"
        printf '%s\n' "$help" | sed '/^The main keys/,$d' | print_verbatim
        ;;
    *)
        for name in $(printf '%s\n' "$help" | sed -n 's/^  \([a-z]*\) .*/\1/p'); do
            print_command "$@" "$name"
        done
        ;;
    esac
}

cat <<END
.TH MXREF 1 "" "$("$mxref" --version)" "User Commands"
.SH NAME
mxref \\- reference and conformance suite for the MX formats and NVFP4
.SH SYNOPSIS
.B mxref
.I COMMAND
.RI [ ARGUMENTS ]
.SH DESCRIPTION
.B mxref
writes golden vectors for the OCP Microscaling formats and NVFP4, checks an implementation's answers
to them bit for bit, and says what is wrong.
.SH COMMANDS
END
print_command
echo .SH KEYS
"$mxref" help keys | print_verbatim
cat <<'END'
.SH EXIT STATUS
.TP
0
Passed.
.TP
1
The implementation is wrong.
.TP
2
No verdict: bad usage or input, a crash, a time-out, missing answers, or nothing checked.
.SH ENVIRONMENT
.TP
.B NO_COLOR
If set and not empty, a terminal gets no colour.
.SH SEE ALSO
The manual, which starts at README.md in the package's documentation directory.
END
