#!/bin/bash
# Times each command on one case, and then on a large input and on ten times that. The argument is
# the build directory. Times are processor time on one thread, the implementation's included.
# shellcheck disable=SC2016 # the backquotes are Markdown's
set -euo pipefail
build=$(cd "$1" && pwd)
PATH=$build:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
TIMEFORMAT='%U %S'

# measure_seconds REPEATS COMMAND: status 1 (a failed check) is timed too; status 2 is an error.
measure_seconds() {
    { time for ((i = 0; i < $1; i++)); do
        eval "mxref $2" >output 2>&1 || [ $? = 1 ] || { cat output >&3 && exit 1; }
    done; } 3>&2 2>&1 | awk -v repeats="$1" '{ print ($1 + $2) / repeats }'
}

mxref gen quantize --format mxfp4 --in f32 --count 1 -o one.cases
mxref verify one.cases --stored-outputs --json one.json >output
mxref tensor gen gemm --format mxfp4 --shape 1,1,32 -o one >output
printf '| One case | ms |\n|---|---|\n'
while read -r command; do
    printf '| `%s` | %.1f |\n' "$command" "$(measure_seconds 100 "$command" | awk '{ print 1000 * $1 }')"
done <<'END'
formats e4m3
eval one.cases
gen dot --format mxfp4 --length 32 --index 7
verify one.cases --stored-outputs
run --cases one.cases -- mxref eval
run --cases one.cases -- mxref eval --round rtz
run --cases one.cases --plugin $build/example-plugin.so
explain quantize --format mxfp4 4 0.75
merge one.json --html one.html
tensor gemm one/a.safetensors one/b.safetensors -o one.npy
tensor check gemm one/a.safetensors one/b.safetensors one.npy
END

# Each row is a size, and a command in which $n stands for it.
printf '\n| Command | n | Seconds | At 10 n | Ratio |\n|---|---|---|---|---|\n'
while read -r size command; do
    times=()
    for n in "$size" $((10 * size)); do
        export n
        times+=("$(measure_seconds 1 "${command/ --threads/ --threads 1}")")
    done
    awk -v command="${command/ --threads/}" -v n="$size" -v one="${times[0]}" -v ten="${times[1]}" \
        'BEGIN { printf "| `%s` | %d | %.2f | %.2f | %.1fx |\n", command, n, one, ten, ten / one }'
done <<'END'
300000 gen encode --type e5m2 --in f16 --overflow ovf --count $n -o e$n --threads
300000 verify e$n --stored-outputs --threads
300000 run --cases e$n --threads --plugin $build/example-plugin.so
30000 gen quantize --format nvfp4 --in bf16 --tensor-scale yes --count $n -o n$n --threads
30000 verify n$n --stored-outputs --threads
30000 gen quantize --format mxint8 --in f16 --block 24 --count $n -o q$n --threads
30000 eval q$n --threads
30000 verify q$n --stored-outputs --threads
30000 run --cases q$n --threads -- mxref eval
30000 run --cases q$n --threads -- mxref eval --scale even
30000 run --cases q$n --threads -- mxref eval --round rtz
30000 gen dequantize --format mxfp6-e3m2 --out bf16 --count $n -o d$n --threads
30000 verify d$n --stored-outputs --threads
10000 gen dot --format mxfp8-e5m2 --length 80 --count $n -o s$n --threads
10000 verify s$n --stored-outputs --threads
10000 run --cases s$n --threads -- mxref eval --acc hopper
3000 gen dot --a bf16 --b mxfp4 --length $n --count 100 -o l$n --threads
3000 verify l$n --stored-outputs --threads
300 gen dequantize --format mxfp4 --count $n -o c$n --threads
300 coverage c$n
100 tensor gen gemm --format mxfp6-e2m3 --shape $n,1000,2080 -o t$n --threads
100 tensor gemm t$n/a.safetensors t$n/b.safetensors -o p$n.npy --threads
100 tensor check gemm t$n/a.safetensors t$n/b.safetensors p$n.npy --threads
1000 tensor gen quantize --format mxfp4 --shape $n,3008 -o w$n --threads
1000 tensor quantize w$n/source.safetensors --format nvfp4 -o v$n.safetensors --threads
1000 tensor check quantize w$n/source.safetensors v$n.safetensors --threads
1000 tensor dequantize v$n.safetensors -o x$n.npy --threads
100 tensor error p$n.npy --threads
END
