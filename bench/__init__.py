"""Measures stackweave beside other profilers. docs/performance.md gives the method."""
