# shellcheck shell=sh source=support/shell.sh
# Other programs read the reports: a schema validator, an XML parser, and Chromium.
. "$SOURCE/suite/support/shell.sh"

# assert_valid_reports NAME STATUS COMMAND ARGUMENTS...
assert_valid_reports() {
    name=$1 expected_status=$2 command=$3
    shift 3
    # shellcheck disable=SC2086 # one or more arguments
    assert_status "$expected_status" mxref $command --json "$name.json" --junit "$name.xml" --html "$name.html" "$@"
    assert_status 0 /usr/bin/python3 -m jsonschema --instance "$name.json" "$SOURCE/docs/report.schema.json"
    assert_status 0 xmllint --xpath 'count(//testcase) = /testsuites/@tests and
        count(//failure) = /testsuites/@failures and count(//error) = /testsuites/@errors and
        count(//skipped) = /testsuites/testsuite/@skipped' "$name.xml"
    assert_output_matches '^true'
}

# The document as the browser holds it, once any script has run, as XML.
load_in_browser() {
    chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
        --user-data-dir="$scratch/profile" --dump-dom "file://$scratch/$1.html" 2>/dev/null >dom
}

assert_xpath() {
    for expression; do
        [ "$(xmllint --html --xpath "boolean($expression)" dom 2>/dev/null)" = true ] || fail "false of the page: $expression"
    done
}

untrusted='<img src=x onerror="document.title=1"></pre><script>document.title=2</script>'
printf 'family none : %s\n' "$untrusted" >waivers
assert_valid_reports pass 0 run -- mxref eval
assert_valid_reports fail 1 run --format mxfp4 --waive waivers -- sh -c "mxref eval --round rna --in f32 # $untrusted"
assert_valid_reports usage 0 run decode -- mxref eval
assert_valid_reports usage 2 run --unknown-option
assert_valid_reports none 2 run decode -- sh -c "echo '$untrusted'"
assert_valid_reports partial 0 run encode -- mxref eval --in f32
assert_valid_reports merged 1 merge fail.json
mxref tensor gen gemm --format mxfp4 --shape 96,160,64 -o work >/dev/null
mxref tensor gemm work/a.safetensors work/b.safetensors --alpha 2 -o twice.npy
assert_valid_reports kernel 1 'tensor check gemm' work/a.safetensors work/b.safetensors twice.npy
assert_valid_reports unread 2 'tensor check quantize' missing.npy missing.npy
assert_valid_reports unread 2 'tensor check quantize' --unknown-option
assert_status 0 mxref tensor error twice.npy --json loss.json --html loss.html
assert_status 0 /usr/bin/python3 -m jsonschema --instance loss.json "$SOURCE/docs/report.schema.json"
sed 's/"checked": [0-9]*/"checked": "many"/' pass.json >broken.json
assert_status 1 /usr/bin/python3 -m jsonschema --instance broken.json "$SOURCE/docs/report.schema.json"

load_in_browser pass
assert_xpath '//h1 = "PASS"' 'count(//table[@id="matrix"]//td[@class="pass"]) = 31' 'not(//svg)'
for name in fail merged; do
    load_in_browser $name
    assert_xpath '//title = "mxref: FAIL"' 'not(//img | //script | //link | //*[@src])' \
        '//li[contains(., "<script>document.title=2</script>")]' \
        '//td[@class="fail"]/a/@href = concat("#", //h3/@id)' '//pre[contains(., "ties-away")]' \
        '//svg[@aria-label="Rounding staircase"]/circle' 'count(//svg[@aria-label="Failures by lane"]/rect) = 32'
done
load_in_browser kernel
assert_xpath '//h1 = "FAIL"' '//svg[@aria-label="Error map"]/rect[@class="wrong"]' '//pre[contains(., "Cause:")]'
load_in_browser loss
assert_xpath 'count(//table[@id="by-tensor"]//td/svg) = 7'
load_in_browser none
assert_xpath '//title = "mxref: NO VERDICT"' 'not(//img | //script)' '//header[contains(., "<img")]'
