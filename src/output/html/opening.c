/* The top of a report: what was examined, the verdict and the gate. */
#include <leakrank/verdict.h>

#include "base/sizes.h"
#include "output/html/markup.h"
#include "output/html/page.h"
#include "output/html/page_facts.h"

#include <string.h>

static const struct {
    const char *look, *label;
} GRADES[] = {
    [LR_UNGRADED] = {"", NULL},
    [LR_NO_VERDICT] = {"undecided", "NO VERDICT <span>– this run does not decide</span>"},
    [LR_NOT_FOUND] = {"open", "NO LEAK FOUND <span>– this does not mean safe</span>"},
    [LR_LEAKS] = {"leaks", "LEAK FOUND"},
    [LR_BROKEN] = {"broken", "BROKEN"},
};

static void write_fields(FILE *stream, const json_t *facts, bool to_be_signed)
{
    static const char *const fields[][2] = {
        {"Device", "device"}, {"Set-up", "setup"}, {"Operator", "operator"}};
    fputs("<table class=\"facts\">\n", stream);
    for (size_t i = 0; i < LR_COUNT_OF(fields); i++) {
        const char *text = lr_node_text(facts, fields[i][1]);
        lr_page_fact(stream, fields[i][0], *text || !to_be_signed ? text : "not stated");
    }
    lr_page_fact(stream, "Date", lr_node_text(json_object_get(facts, "_run"), "date"));
    lr_page_fact(stream, "Examined", lr_node_text(facts, "_subject"));
    lr_page_fact(stream, "Preparation", lr_node_text(facts, "_account"));
    fputs("</table>\n", stream);
}

static void write_warning(FILE *stream, const char *text)
{
    if (*text) {
        fputs("<p class=\"warning\"><b>Warning:</b> ", stream);
        lr_markup_text(stream, text, SIZE_MAX);
        fputs(".</p>\n", stream);
    }
}

static void write_verdict(FILE *stream, const json_t *facts, const char *caveat)
{
    const json_t *verdict = json_object_get(facts, "_verdict");
    const json_t *notes = json_object_get(facts, "_notes");
    const json_int_t grade = json_integer_value(json_object_get(verdict, "grade"));
    fprintf(stream, "<div class=\"box verdict %s\">\n", GRADES[grade].look);
    if (GRADES[grade].label) {
        fprintf(stream, "<p class=\"grade\">%s</p>\n", GRADES[grade].label);
    }
    lr_page_element(stream, "p class=\"headline\"", lr_node_text(verdict, "headline"));
    lr_page_lines(stream, "p", lr_node_text(verdict, "detail"));
    write_warning(stream, lr_node_text(verdict, "warning"));
    lr_sentence cautions = {""};
    lr_sentence_append(&cautions, "%s", lr_node_text(verdict, "cautions"));
    for (char *rest = cautions.text; rest;) {
        write_warning(stream, strsep(&rest, "\n"));
    }
    for (size_t i = 0; i < json_array_size(notes); i++) {
        write_warning(stream, lr_note_text(notes, i, true));
    }
    lr_page_lines(stream, "p", lr_node_text(verdict, "limits"));
    lr_page_element(stream, "p", caveat);
    fputs("</div>\n", stream);
}

static void write_gate(FILE *stream, const json_t *gate, const char *rule)
{
    const bool passed = json_is_true(json_object_get(gate, "passed"));
    const json_t *reasons = json_object_get(gate, "reasons");
    fprintf(stream, "<div class=\"box gate%s\">\n<p class=\"grade\">GATE %s</p>\n",
            passed ? "" : " broken", passed ? "PASSED" : "FAILED");
    lr_page_lines(stream, "p", rule);
    fputs(passed ? "" : "<p>It failed because:</p>\n<ul>\n", stream);
    for (size_t i = 0; i < json_array_size(reasons); i++) {
        lr_page_element(stream, "li", json_string_value(json_array_get(reasons, i)));
    }
    fputs(passed ? "</div>\n" : "</ul>\n</div>\n", stream);
}

void lr_page_opening(FILE *stream, const json_t *facts, const char *caveat, bool to_be_signed)
{
    write_fields(stream, facts, to_be_signed);
    write_verdict(stream, facts, caveat);
    const json_t *gate = json_object_get(facts, "gate");
    if (json_is_object(gate)) {
        write_gate(stream, gate, lr_node_text(facts, "_gate_rule"));
    }
}
