#include "password/reasons.h"

#include "base/sizes.h"
#include "password/findings.h"

#define ADD_WORDS "Use several unrelated words, or a password manager."

/* Forms translate by the codes, so those never change. */
static const lr_password_reason reasons[] = {
    {"too_long", "It is longer than the limit of 4096 bytes.", "Use a shorter password."},
    {"unreadable", "It is not one line of UTF-8 text.", "Type it again."},
    {"banned", "It is on the list of banned passwords.", "Choose a different password."},
    {"below_min_length", "It has fewer characters than are required.", "Make it longer."},
    {"below_min_score", "It is easier to guess than is allowed.", ADD_WORDS},
    {"no_weakness_found", "No route that the meter knows reaches it in ten billion guesses.",
     "Use it nowhere else."},
    {"empty", "It is empty.", ADD_WORDS},
    {"short", "It is short.", "Make it longer."},
    {"context", "It contains part of the context: the user's name, e-mail address or the site.",
     "Leave out your name, your address and the site's name."},
    {"common_password", "It is a common password.", "Choose a different password."},
    {"built_on_common_password", "It is built on a common password.",
     "Start afresh, as attackers also try changes to common passwords."},
    {"words", "It is built on words, names or other strings that attackers list.",
     "Use more words, and ones that do not belong together."},
    {"repeat", "Repeating characters or words adds little.",
     "Replace the repeats with something new."},
    {"sequence", "It has a sequence, like abc, 654, a1b2c3 or the digits of pi.",
     "Avoid characters that follow a rule."},
    {"series", "It has words in a well-known order, such as numbers, days or months.",
     "Use words that do not belong together."},
    {"keyboard", "It follows a pattern on a keyboard.",
     "Avoid rows, columns and other shapes on the keyboard."},
    {"date", "Part or all of it reads as a date or a year.", "Avoid dates and years."},
    {"wordlike", "It is spelled like a word, which makes it easier to guess than random letters.",
     ADD_WORDS},
    {"affix", "Digits or symbols at either end are among the first things tried.",
     "Add words instead."},
    {"separator", "A separator adds only a few bits, however often it is used.",
     "Add words instead."},
    {"reversed", "Writing backwards adds little.", "Add words instead."},
    {"substitution", "Look-alike substitutions, like 0 for o, add little.", "Add words instead."},
    {"capitals", "Its capitals add little.", "Add words instead."},
    {"accents", "Accents and other variants of letters add little.", "Add words instead."},
    {"partly_rated", "Only its first 64 characters were rated.",
     "Make sure that its start is hard to guess."},
};

_Static_assert(LR_COUNT_OF(reasons) == LR_FINDINGS && LR_FINDINGS <= LR_MAX_REASONS,
               "a row for each finding, and room for all");

const lr_password_reason *lr_password_reason_at(size_t index)
{
    return index < LR_FINDINGS ? &reasons[index] : NULL;
}

void lr_give_reasons(unsigned found, lr_password_strength *strength)
{
    size_t count = 0;
    for (; found; found &= found - 1, count++) {
        const lr_password_reason *reason = &reasons[__builtin_ctz(found)];
        strength->codes[count] = reason->code;
        strength->reasons[count] = reason->sentence;
        strength->suggestions[count] = reason->suggestion;
    }
    strength->reason_count = count;
}
