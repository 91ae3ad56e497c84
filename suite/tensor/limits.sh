# shellcheck shell=sh source=tensor/builders.sh
# A checkpoint as large as released ones opens, with few file descriptors. A header that is over a
# limit or malformed does not.
. "$SOURCE/suite/tensor/builders.sh"

# 494,592 arrays in 1,104 shards, under an index of 52 MB. A tensor's scales are in the next shard.
mkdir model
awk 'function name_array(shard, expert, member) {
        return sprintf("\"language_model.model.layers.%d.block_sparse_moe.experts.%d.w1.weight_%s\"", shard, expert, member)
    }
    BEGIN {
        index_path = "model/model.safetensors.index.json"
        printf "{\"metadata\": {\"total_size\": 0}, \"weight_map\": {" >index_path
        for (shard = 0; shard < 1104; shard++) {
            file = sprintf("model-%05d-of-01104.safetensors", shard + 1)
            size = 2
            for (i = 0; i < 448; i++) {
                name = i % 2 ? name_array((shard + 1) % 1104, int(i / 2), "scale") : name_array(shard, i / 2, "packed")
                start = int(i / 2) * 17 + i % 2 * 16
                entries[i] = sprintf("%s%s:{\"dtype\":\"U8\",\"shape\":[1,%d],\"data_offsets\":[%d,%d]}",
                    i ? "," : "", name, i % 2 ? 1 : 16, start, start + (i % 2 ? 1 : 16))
                size += length(entries[i])
                printf "%s\n  %s: \"%s\"", shard + i ? "," : "", name, file >index_path
            }
            path = "model/" file
            printf "%c%c%c%c%c%c%c%c{", size % 256, int(size / 256) % 256, int(size / 65536), 0, 0, 0, 0, 0 >path
            for (i = 0; i < 448; i++) printf "%s", entries[i] >path
            printf "}" >path
            for (i = 0; i < 224; i++) printf "DDDDDDDDDDDDDDDD~" >path
            close(path)
        }
        print "}}" >index_path
    }'
[ "$(wc -c <model/model.safetensors.index.json)" -gt 52000000 ] || fail "the index is too small"
assert_status 0 sh -c 'ulimit -n 32; mxref tensor list model | grep -c " mxfp4 *\[1,32\] compressed-tensors"'
assert_output_matches '^247296$'

# Code 4 is 2, and the scale 7e is 1/2.
mkdir small
cp model/model-0000[12]-* small
echo '{"weight_map": {"language_model.model.layers.1.block_sparse_moe.experts.7.w1.weight_scale": "model-00001-of-01104.safetensors",
    "language_model.model.layers.1.block_sparse_moe.experts.7.w1.weight_packed": "model-00002-of-01104.safetensors"}}' \
    >small/model.safetensors.index.json
repeat_bytes 32 00 00 80 3f >ones
assert_values small:language_model.model.layers.1.block_sparse_moe.experts.7.w1 ones

truncate -s 600M large.json
assert_refused 'over the limit of 536870912' list large.json
awk 'BEGIN { printf "{\"metadata\": ["; for (i = 0; i < 700000; i++) printf "0,"; print "0]}" }' >values.json
assert_refused 'over the limit of 600000 JSON values' list values.json

entry='{"dtype":"U8","shape":[0],"data_offsets":[0,0]}'
for header in "{\"a\":$entry,}" "{,\"a\":$entry}" "{\"a\"$entry}" "{\"a\":$entry \"b\":$entry}" "{1:$entry}" \
    "{\"a\":$entry}}" "{\"a\":$entry}{}" '{"a":}' '{"a}' '{"__metadata__":{"k":"v"}' '[]' '' \
    "{\"a\":$entry,\"a\":$entry}" '{"__metadata__":{"k":"v","k":"w"}}' '{"__metadata__":{"k":1}}'; do
    write_safetensors "$header" 0 >bad.safetensors
    assert_refused 'JSON|two arrays|duplicate|not a string' list bad.safetensors
done
write_safetensors " { \"a,:}\\\"\\u0041\\\\\" : $entry , \"__metadata__\" : { } } " 0 >good.safetensors
assert_tensor_status 0 list good.safetensors
assert_output_matches '^a,:\}"A\\ +U8 '
