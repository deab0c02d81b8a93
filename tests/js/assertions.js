import assert from "node:assert/strict";

const TOLERANCE = 1e-9;

/** @param {readonly number[]} actual @param {readonly number[]} expected */
export function assertAllClose(actual, expected) {
  const isClose = actual.length === expected.length &&
    actual.every((value, index) => Math.abs(value - expected[index]) < TOLERANCE);
  assert.ok(isClose, `Expected [${expected}]; got [${actual}].`);
}
