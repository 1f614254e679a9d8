/* Findings as text and as JSON. */
#pragma once

#include "findings/findings.h"
#include "view/style.h"

/* Writes nothing for an empty list. */
void sw_findings_write(const struct sw_findings *findings, struct sw_style style,
                       struct sw_output *output);

/* One object. */
void sw_finding_write_json(const struct sw_finding *finding, struct sw_output *output);

/* A list of those. */
void sw_findings_write_json(const struct sw_findings *findings, struct sw_output *output);
