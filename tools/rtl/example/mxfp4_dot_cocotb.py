"""The dot unit under cocotb, with mxref's cases and checker: python mxfp4_dot_cocotb.py"""

import random
import sys
from collections import deque
from pathlib import Path
from typing import Any

import cocotb
import mxref
import mxref.testing
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

Case = tuple[mxref.Op, list[int]]


def pack_codes(codes: list[int]) -> int:
    return sum(code << 4 * lane for lane, code in enumerate(codes))


async def send_cases(dut: Any, cases: list[Case]) -> None:
    for op, fields in cases:
        dut.to_bf16.value = op.keys["out"] == "bf16"
        dut.a_scale.value, dut.a.value = fields[0], pack_codes(fields[1:33])
        dut.b_scale.value, dut.b.value = fields[33], pack_codes(fields[34:])
        dut.in_valid.value = 1
        await RisingEdge(dut.clock)
        while not dut.in_ready.value:
            await RisingEdge(dut.clock)
    dut.in_valid.value = 0


async def check_conformance(dut: Any) -> None:
    ops = [mxref.Op(f"dot a=mxfp4 acc=exact out={out}") for out in ("f32", "bf16")]
    cases = [(op, fields) for op in ops for fields in mxref.testing.cases(op)]
    random.shuffle(cases)

    Clock(dut.clock, 10, "step").start()
    dut.reset.value, dut.in_valid.value, dut.out_ready.value = 1, 0, 0
    await ClockCycles(dut.clock, 2)
    dut.reset.value = 0
    cocotb.start_soon(send_cases(dut, cases))

    pending_cases = deque(cases)
    for _ in range(10 * len(cases)):
        dut.out_ready.value = random.random() < 0.8
        await RisingEdge(dut.clock)
        if dut.out_valid.value and dut.out_ready.value:
            op, fields = pending_cases.popleft()
            ruling = op.judge(fields, [dut.result.value.to_unsigned()])  # which raises on an x
            assert ruling, ruling.message
        if not pending_cases:
            return
    raise AssertionError(f"{len(pending_cases)} cases have no result")


test = cocotb.test(check_conformance)

if __name__ == "__main__":
    script_path = Path(__file__)
    runner = get_runner("icarus")
    runner.build(
        sources=[script_path.with_name("mxfp4_dot.sv")], hdl_toplevel="mxfp4_dot", always=True
    )
    # The runner's own status is 0 after a failure.
    test_count, failure_count = get_results(runner.test(script_path.stem, "mxfp4_dot", seed=1))
    sys.exit(failure_count > 0 or test_count == 0)
