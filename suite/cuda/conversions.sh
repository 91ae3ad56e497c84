# shellcheck shell=sh
# The runs that cover the toolkit's conversions.
# The function $1 gets each run's keys, and $2 is the level.
for_each_conversion() {
    for wide in f32 bf16 f16 f64; do
        "$1" decode --out $wide
        "$1" encode --in $wide --round rne --level "$2"
        "$1" encode --in $wide --round rtz --level "$2"
        [ $wide = f16 ] || "$1" encode --in $wide --type e8m0 --round rtz --level "$2"
        [ $wide = f16 ] || "$1" encode --in $wide --type e8m0 --round rup --level "$2"
    done
}
