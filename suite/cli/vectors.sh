# shellcheck shell=sh source=support/shell.sh
# The committed vectors regenerate byte for byte, are the model's answers, and stay small.
. "$SOURCE/suite/support/shell.sh"

mkdir generated
sh "$SOURCE/vectors/make.sh" mxref generated
diff -rq -x make.sh -x local.mk generated "$SOURCE/vectors" || fail "run 'make vectors' if the change is meant"

cat generated/*.cases >all
assert_status 0 mxref verify all --stored-outputs --engine model --json report.json
assert_json report.json '.choices | length > 0 and all(.departures == 0)'
[ "$(cat "$SOURCE"/vectors/* | wc -c)" -le 10000000 ] || fail "the vectors are over 10 MB"
