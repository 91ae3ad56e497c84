# shellcheck shell=sh source=tensor/tensors.sh
# Builds small tensor files without mxref.
. "$SOURCE/suite/tensor/tensors.sh"

# repeat_bytes COUNT HEX...
repeat_bytes() {
    repeat_count=$1
    shift
    write_bytes "$@" >repeated
    while [ "$(wc -c <repeated)" -lt $((repeat_count * $#)) ]; do
        cat repeated repeated repeated repeated >repeated.next
        mv repeated.next repeated
    done
    head -c $((repeat_count * $#)) repeated
}

# build_safetensors FILE METADATA_JSON NAME:DTYPE:SHAPE:DATA_FILE...
build_safetensors() {
    built_file=$1 header="{\"__metadata__\":$2" data_size=0
    shift 2
    : >data
    for array; do
        array_name=${array%%:*} array=${array#*:}
        array_type=${array%%:*} array=${array#*:}
        cat "${array#*:}" >>data
        header="$header,\"$array_name\":{\"dtype\":\"$array_type\",\"shape\":[${array%%:*}],"
        header="$header\"data_offsets\":[$data_size,$((data_size = $(wc -c <data)))]}"
    done
    write_safetensors "$header}" 0 | cat - data >"$built_file"
}

# write_integer SIZE VALUE: little-endian.
write_integer() {
    remaining_size=$1 remaining_value=$2 escapes=
    while [ $((remaining_size -= 1)) -ge 0 ]; do
        escapes=$escapes\\$((remaining_value >> 6 & 3))$((remaining_value >> 3 & 7))$((remaining_value & 7))
        remaining_value=$((remaining_value >> 8))
    done
    # shellcheck disable=SC2059 # the format is the bytes
    printf "$escapes"
}

write_gguf_string() {
    write_integer 8 ${#1}
    printf %s "$1"
}

# write_gguf FILE 'KEY:TYPE:VALUE...' NAME:ROWS:COLUMNS...: TYPE is u16, u32 or string. The tensors
# are F32 with all values 1. COLUMNS is a multiple of 8, and ROWS of 1 gives a vector.
write_gguf() {
    built_file=$1 metadata=$2 data_size=0
    shift 2
    {
        printf 'GGUF\3\0\0\0'
        write_integer 8 $#
        write_integer 8 "$(echo "$metadata" | wc -w)"
        for entry in $metadata; do
            write_gguf_string "${entry%%:*}"
            case $entry in
            *:u16:*) write_integer 4 2 && write_integer 2 "${entry##*:}" ;;
            *:u32:*) write_integer 4 4 && write_integer 4 "${entry##*:}" ;;
            *) write_integer 4 8 && write_gguf_string "${entry##*:}" ;;
            esac
        done
        for array; do
            sizes=${array#*:}
            row_count=${sizes%:*} column_count=${sizes#*:}
            write_gguf_string "${array%%:*}"
            write_integer 4 $((row_count > 1 ? 2 : 1))
            write_integer 8 "$column_count"
            [ "$row_count" = 1 ] || write_integer 8 "$row_count"
            write_integer 4 0
            write_integer 8 "$data_size"
            data_size=$((data_size + 4 * row_count * column_count))
        done
    } >"$built_file"
    truncate -s %32 "$built_file"
    repeat_bytes $((data_size / 4)) 00 00 80 3f >>"$built_file"
}

# assert_values FILE[:NAME] EXPECTED_FILE OPTION...: EXPECTED_FILE has the f32 values as raw bytes.
assert_values() {
    decoded_file=$1 expected_file=$2
    shift 2
    assert_tensor_status 0 dequantize "$decoded_file" "$@" -o actual.bin
    assert_status 0 cmp "$expected_file" actual.bin
}

# assert_refused PATTERN ARGUMENT...
assert_refused() {
    expected_message=$1
    shift
    assert_tensor_status 2 "$@"
    assert_output_matches "$expected_message"
}
