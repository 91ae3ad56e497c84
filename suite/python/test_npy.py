"""The npy form, against NumPy itself."""

import subprocess

import ml_dtypes
import mxref
import numpy
import pytest


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_mxref(arguments):
    return subprocess.run([mxref.COMMAND, *arguments.split()], capture_output=True, text=True)


def generate_vectors(keys):
    assert run_mxref(f"gen {keys} --as npy -o v.npy").returncode == 0
    return numpy.load("v.npy")


def verify_answers(answers):
    numpy.save("a.npy", answers)
    return run_mxref("verify v.npy a.npy").returncode


def test_records_match_case_file_fields():
    keys = "dot --a mxfp4 --b bf16 --length 40 --addend yes"
    vectors = generate_vectors(keys)
    header, *lines = run_mxref(f"gen {keys}").stdout.splitlines()[2:]
    assert vectors.dtype.fields["free"][2].endswith(header.split(" cases=")[0])
    assert vectors["free"].any()
    for v, line in zip(vectors, lines, strict=True):
        fields, comment = line.replace(":", "").split("#")
        a = [v["a_scale"][0], *v["a"][:32], v["a_scale"][1], *v["a"][32:]]
        sums = v["c"].view("u4"), v["result"].view("u4")
        assert [*a, *v["b"], *sums] == [int(field, 16) for field in fields.split()]
        assert comment.split() == [v["family"].decode(), *["free"] * int(v["free"])]


def test_verify_accepts_edited_copy():
    vectors = generate_vectors("quantize --format mxfp4 --in f16")
    vectors = vectors[~vectors["free"]]
    numpy.save("v.npy", vectors)
    assert run_mxref("verify v.npy").returncode == 2
    assert run_mxref("verify v.npy --stored-outputs").returncode == 0
    vectors["result"][4, 7] ^= 1
    numpy.save("v.npy", vectors)
    assert "verify v.npy:5" in run_mxref("verify v.npy").stdout
    results = [run_mxref(f"verify v.npy:{index} --stored-outputs") for index in (4, 5, 99999)]
    assert [result.returncode for result in results] == [0, 1, 2]
    vectors["result"][4, 7] = 0x21
    numpy.save("v.npy", vectors)
    assert "v.npy:5: 'result' holds 0x21" in run_mxref("verify v.npy").stderr
    numpy.save("v.npy", vectors[["free", "x"]])
    assert run_mxref("verify v.npy").returncode == 2


def test_verify_checks_answer_dtype():
    values = generate_vectors("decode --type e4m3")["x"].view(ml_dtypes.float8_e4m3fn).astype("f4")
    assert [verify_answers(values), verify_answers(values.view("i4")), verify_answers(-values)] == [
        0,
        0,
        1,
    ]
    assert verify_answers(values.astype("f8")) == 2
    generate_vectors("decode --type e4m3 --out bf16")
    assert [
        verify_answers(values.astype(ml_dtypes.bfloat16)),
        verify_answers(values.astype("f2")),
    ] == [0, 2]
    assert (
        verify_answers(
            generate_vectors("encode --type int8 --in f32")["result"].view("i1").astype(int)
        )
        == 0
    )


def test_verify_reads_fixed_point_answers():
    vectors = generate_vectors(
        "dot --a e4m3 --length 8 --acc exact --out fixed43.18 --nan-flag yes"
    )
    signed = vectors["result"].astype("i8") << 21 >> 21
    assert signed.min() < 0
    assert verify_answers(numpy.column_stack([signed, vectors["nan_flag"]])) == 0
    assert verify_answers(numpy.column_stack([signed - 2**43, vectors["nan_flag"]])) == 2
    wide = generate_vectors("dot --a e5m2 --length 8 --acc exact --out fixed70.32")["result"]
    assert [verify_answers(wide), verify_answers(wide ^ numpy.uint64(1))] == [0, 1]
