#include "output/html/search_section.h"

#include <math.h>
#include <string.h>

lr_showing lr_showing_of(const lr_search_log *search, const lr_tried *candidate)
{
    if ((search->found && candidate == &search->tried[search->surest]) ||
        lr_is_found(candidate->evidence_bits, INFINITY)) {
        return LR_SHOWED_LEAK;
    }
    /* Until there is a leak, the search follows every sign up. After that it may stop. */
    double promise = candidate->survey_bits - log2((double)search->tried_count);
    return search->found && lr_is_found(promise, INFINITY) ? LR_SHOWED_SIGN : LR_SHOWED_NOTHING;
}

lr_phrase lr_value_name(const char *target, const char *model, bool decrypts)
{
    lr_phrase name = {""};
    if (target) {
        snprintf(name.text, sizeof name.text, *model ? "%s (%s%s)" : "%s", target, model,
                 decrypts ? ", decryption" : "");
    }
    return name;
}

static lr_phrase name_of(const lr_tried *candidate)
{
    return lr_value_name(candidate->target, candidate->model, candidate->decrypts);
}

static bool same_value(const lr_tried *one, const lr_tried *other)
{
    return strcmp(name_of(one).text, name_of(other).text) == 0;
}

static bool shows_more(const lr_search_log *search, const lr_tried *one, const lr_tried *other)
{
    const lr_showing own = lr_showing_of(search, one), others = lr_showing_of(search, other);
    return own != others           ? own > others
           : own == LR_SHOWED_SIGN ? one->survey_bits > other->survey_bits
                                   : one->evidence_bits > other->evidence_bits;
}

const lr_tried *lr_best_of_value(const lr_search_log *search, const lr_tried *candidate)
{
    const lr_tried *best = candidate;
    for (const lr_tried *one = search->tried; one < search->tried + search->tried_count; one++) {
        if (same_value(one, candidate)) {
            if (one < candidate) {
                return NULL;
            }
            best = shows_more(search, one, best) ? one : best;
        }
    }
    return best;
}

/* As " at order 2, after denoise, smooth 4". Order 1 alone goes without saying. */
static void describe_way(lr_sentence *words, unsigned orders, const lr_tried *candidate)
{
    static const char *const names[] = {"", "", " at order 2", " at orders 1 and 2"};
    lr_sentence_append(words, "%s", names[orders]);
    for (size_t i = 0; i < candidate->stage_count; i++) {
        lr_sentence_append(words, "%s%s", i ? ", " : " after ", candidate->stages[i].text);
    }
}

static void write_value(FILE *stream, const lr_search_log *search, const lr_tried *best)
{
    static const char *const names[] = {"", "1", "2", "1, 2"};
    size_t count = 0;
    unsigned tried = 0, leaking = 0; /* the orders 1 and 2 are a bit each */
    for (const lr_tried *one = search->tried; one < search->tried + search->tried_count; one++) {
        if (same_value(one, best)) {
            count++;
            tried |= one->order;
            leaking |= lr_showing_of(search, one) == LR_SHOWED_LEAK ? one->order : 0;
        }
    }
    lr_sentence result = {"nothing found"};
    if (leaking) {
        result = (lr_sentence){"leaks"};
        describe_way(&result, leaking, best);
    } else if (lr_showing_of(search, best) == LR_SHOWED_SIGN) {
        result = (lr_sentence){"a sign, not confirmed"};
    }
    fputs(leaking ? "<tr class=\"hit\">" : "<tr>", stream);
    lr_page_element(stream, "td", name_of(best).text);
    fprintf(stream, "<td>%s</td><td class=\"more\">%zu</td>", names[tried], count);
    lr_page_element(stream, "td", result.text);
    fputs("</tr>\n", stream);
}

static void write_values(FILE *stream, const lr_search_log *search)
{
    fputs("<div class=\"words\">", stream);
    lr_page_table(stream, (lr_sentence){"Value (model)\nOrders\n+Candidates\nResult"});
    for (unsigned showing = LR_SHOWED_LEAK + 1; showing-- > 0;) {
        for (size_t i = 0; i < search->tried_count; i++) {
            const lr_tried *best = lr_best_of_value(search, &search->tried[i]);
            if (best && lr_showing_of(search, best) == showing) {
                write_value(stream, search, best);
            }
        }
    }
    lr_page_end_table(stream);
    fputs("</div>\n", stream);
}

static lr_sentence what_was_found(const lr_search_log *search)
{
    const lr_tried *surest = &search->tried[search->surest];
    lr_sentence words = {""};
    lr_sentence_append(&words, "a leak%s%s", surest->target ? " of " : "",
                       surest->target ? name_of(surest).text : "");
    /* A t-test's order is the highest that it tests. */
    describe_way(&words, surest->target ? surest->order : 1, surest);
    double evidence = 0;
    for (const lr_tried *one = search->tried; one < search->tried + search->tried_count; one++) {
        evidence = same_value(one, surest) ? fmax(evidence, one->evidence_bits) : evidence;
    }
    if (isfinite(evidence) && lr_is_found(evidence, INFINITY)) {
        lr_sentence_append(
            &words, "\nup to %.0f bits of evidence (10 bits are odds of 1,000 to 1 against luck)",
            evidence);
    }
    return words;
}

static void write_left_out(const lr_page *page, const lr_search_log *search)
{
    const json_t *lines = json_object_get(json_object_get(page->facts, "search"), "not_tried");
    fputs("<tr><th>Left out</th><td><ul>", page->stream);
    for (size_t i = 0; i < json_array_size(lines); i++) {
        lr_page_element(page->stream, "li", json_string_value(json_array_get(lines, i)));
    }
    lr_page_element(page->stream, "li",
                    search->effort == LR_SEARCH_OFF ? "all but what the options name"
                    : search->found
                        ? "any candidates after a decisive one, so there may be more leaks"
                        : "any value or stage that is not named here");
    fputs("</ul></td></tr>\n", page->stream);
}

void lr_page_search(const lr_page *page, const lr_search_log *search, bool found)
{
    if (!search->tried_count) {
        return;
    }
    FILE *stream = page->stream;
    lr_page_section(stream, "The search",
                    "Jitter, noise or a wrong assumption can hide a leak. The search therefore "
                    "tries candidates: each tests one value, after some stages that prepare the "
                    "traces.");
    const char *stages = lr_node_text(page->facts, "_stages_tried");
    lr_sentence tried = {""};
    lr_sentence_append(&tried, "%zu candidate%s (--search %s)%s%s", search->tried_count,
                       lr_plural(search->tried_count), lr_search_effort_name(search->effort),
                       *stages ? ", with the stages: " : "", stages);
    fputs("<table class=\"facts\">\n", stream);
    lr_page_fact(stream, "Found", found ? what_was_found(search).text : "no leak");
    lr_page_fact(stream, "Tried", tried.text);
    write_left_out(page, search);
    fputs("</table>\n", stream);
    bool several = false;
    for (size_t i = 0; i < search->tried_count; i++) {
        several |= !same_value(search->tried, &search->tried[i]);
    }
    if (several) {
        write_values(stream, search);
    }
    lr_page_end_section(stream);
}
