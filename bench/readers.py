from bench.sections import Section

SECTIONS: dict[str, Section] = {}
