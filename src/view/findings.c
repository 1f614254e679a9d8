#include "view/findings.h"

#include "base/text.h"

void sw_findings_write(const struct sw_findings *findings, struct sw_style style,
                       struct sw_output *output)
{
    SW_VECTOR_EACH (finding, &findings->all) {
        sw_style_write(style, SW_BOLD, finding->title, output);
        SW_VECTOR_EACH (evidence, &finding->evidence)
            sw_output_format(output, "\n  %s", evidence->text);
        if (finding->advice)
            sw_output_format(output, "\n  %s", finding->advice);
        sw_output_text(output, "\n\n");
    }
}

void sw_finding_write_json(const struct sw_finding *finding, struct sw_output *output)
{
    sw_output_format(output, "{\"kind\": \"%s\", \"title\": ", finding->kind);
    sw_output_json(output, finding->title);
    sw_output_text(output, ", \"advice\": ");
    sw_output_json(output, finding->advice ? finding->advice : "");
    sw_output_text(output, ", \"evidence\": [");
    SW_VECTOR_EACH (evidence, &finding->evidence) {
        sw_output_text(output,
                       evidence == finding->evidence.items ? "{\"text\": " : ", {\"text\": ");
        sw_output_json(output, evidence->text);
        sw_output_text(output, ", \"file\": ");
        sw_output_json(output, evidence->file ? evidence->file : "");
        sw_output_format(output, ", \"line\": %d, \"tid\": %d}", evidence->line, evidence->tid);
    }
    sw_output_text(output, "]}");
}

void sw_findings_write_json(const struct sw_findings *findings, struct sw_output *output)
{
    sw_output_text(output, "[");
    SW_VECTOR_EACH (finding, &findings->all) {
        sw_output_text(output, finding == findings->all.items ? "\n" : ",\n");
        sw_finding_write_json(finding, output);
    }
    sw_output_text(output, "]");
}
