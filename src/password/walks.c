#include "password/walks.h"

#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <wchar.h>

/* Each string is four rows of 13 keys, with spaces for none. In a staggered layout each row lies
 * half a key to the right of the one above. Letters are folded as a phrase's are, so one may be on
 * two keys. Layouts from ASCII_LAYOUTS on count only for walks with other characters. */
enum { COLUMNS = 13, KEYS = 4 * COLUMNS, ASCII_LAYOUTS = 7 };
static const struct {
    wchar_t plain[KEYS + 1], shifted[KEYS + 1];
    bool staggered;
} layouts[] = {
    /* QWERTY */
    {L"1234567890-= qwertyuiop[]\\asdfghjkl;'  zxcvbnm,./   ",
     L"!@#$%^&*()_+           {}|         :\"         <>?", true},
    /* AZERTY, with the levels of its top row swapped */
    {L"1234567890   azertyuiop^$ qsdfghjklmu* wxcvbn,;:!   ",
     L"&e\"'(-e_ca)=                        %        ?./§", true},
    /* QWERTZ */
    {L"1234567890   qwertzuiopu+ asdfghjkloa# yxcvbnm,.-   ",
     L"!\"§$%&/()=?             *            '        ;:_", true},
    /* Keypad */
    {L"789          456          123          0 .          ", L"", false},
    /* Dvorak */
    {L"             ',.pyfgcrl/= aoeuidhtns-  ;qjkxbmwvz   ", L"", true},
    /* Colemak */
    {L"             qwfpgjluy;[] arstdhneio'  zxcvbkm,./   ", L"", true},
    /* Shifted digits alone: Portuguese, Nordic, British and Italian; then Turkish and Spanish */
    {L"!\"#$%&/()=?               !'^+%&/()=?_", L"  £¤ ^&*()_+               \"·$", true},
    /* Belgium's and Apple's AZERTY */
    {L"&e\"'(§e!ca)- azertyuiop^$ qsdfghjklmu  wxcvbn,;:=   ", L"", true},
    /* Turkish Q */
    {L"1234567890   qwertyuıopgu asdfghjklsi  zxcvbnmoc.   ", L"", true},
    /* Russian, with the Ukrainian keys as its second level */
    {L"1234567890-= ицукенгшщзхъ фывапролджэ  ячсмитьбю.   ",
     L"                        і  і        є", true},
    /* Greek */
    {L"1234567890-= ;σερτυθιοπ   ασδφγηξκλ    ζχψωβνμ,./   ", L"", true},
    /* Hebrew */
    {L"1234567890-= /'קראטוןםפ   שדגכעיחלךף,  זסבהנמצתץ.   ", L"", true},
    /* Arabic */
    {L"1234567890-= ضصثقفغعهخحجد شسيبلاتنمكط  يءور ىةوزظ   ", L"", true},
    /* Korean */
    {L"1234567890-= ᄇᄌᄃᄀ쇼ᅧᅣᅢᅦ   ᄆᄂᄋᄅ호ᅥᅡᅵ    ᄏᄐᄎ퓨ᅮᅳ      ", L"", true},
};

_Static_assert(LR_COUNT_OF(layouts) == LR_LAYOUTS, "each layout is indexed");

/* A key's number is ROW times its row, plus its column. The spare columns keep a step of up to
 * three keys from wrapping into the next row. */
enum { ROW = 16 };

/* Each is about log2 of the number of choices. */
#define TURN_BITS 2.5F       /* to one of six neighbours */
#define SKIP_BITS 4.5F       /* that, and how many keys are left out */
#define NEAR_START_BITS 3.0F /* a new stroke, from beside the last one's start */
#define COLUMN_BITS 4.0F     /* after one column, any other */
#define FAR_START_BITS 5.0F  /* from up to three columns away; or back, from near its end */

/* Some ten turns. Past that, a walk that does not start the password counts as two. */
#define MOST_INNER_WALK_BITS 30.0F

static uint64_t keys_with(const wchar_t *level, uint32_t character)
{
    uint64_t keys = 0;
    for (const wchar_t *key = level; character > ' ' && (key = wcschr(key, (wchar_t)character));
         key++) {
        keys |= (uint64_t)1 << ((key - level) / COLUMNS * ROW + (key - level) % COLUMNS);
    }
    return keys;
}

static lr_keys search_keys(size_t layout, uint32_t character)
{
    uint64_t plain = keys_with(layouts[layout].plain, character);
    return (lr_keys){plain, plain | keys_with(layouts[layout].shifted, character)};
}

void lr_keyboards_index(lr_keyboards *keyboards)
{
    for (uint32_t character = 0; character < 128; character++) {
        for (size_t layout = 0; layout < LR_LAYOUTS; layout++) {
            keyboards->ascii[character][layout] = search_keys(layout, character);
        }
    }
}

/* The phrase from a walk's start, on one layout. */
typedef struct {
    const lr_keyboards *keyboards;
    size_t layout;
    const uint32_t *characters;
    size_t length;
    uint64_t capitals;
} typing;

static inline lr_keys keys_at(const typing *self, size_t index)
{
    uint32_t character = index < self->length ? self->characters[index] : 0;
    return character < 128 ? self->keyboards->ascii[character][self->layout]
                           : search_keys(self->layout, character);
}

static uint64_t moved(uint64_t keys, int step)
{
    return step < 0 ? keys >> -step : keys << step;
}

static uint64_t neighbours(uint64_t keys, bool staggered)
{
    uint64_t across = staggered ? 0 : keys << (ROW + 1) | keys >> (ROW + 1);
    return across | keys << 1 | keys >> 1 | keys << ROW | keys >> ROW | keys << (ROW - 1) |
           keys >> (ROW - 1);
}

static uint64_t skips(uint64_t keys)
{
    return keys << 2 | keys >> 2 | keys << 3 | keys >> 3 | keys << 2 * ROW | keys >> 2 * ROW;
}

/* In any row, and at most three columns away. */
static uint64_t columns_near(int key)
{
    return ((uint64_t)0x7f << key % ROW >> 3 & 0xffff) * 0x0001000100010001;
}

typedef struct {
    int key, step;
    int start, keys; /* of the stroke: its first key, and how many it has */
    int moves[4];    /* the last turns and new strokes, the latest first */
    bool in_rhythm;  /* the last of those repeated an earlier one */
    float bits;
} walk;

/* A move is one of these, or 0 for a turn, plus an offset of under 64 keys either way. */
enum { NEW_STROKE = 128, STROKE_BACK = 256, NEW_COLUMN = 384 };

/* A move that repeats one of the last, after as many keys, makes a shape such as a zigzag or a
 * row of columns. Choosing to repeat takes a bit, and going on with that takes none. */
static void pay_for_move(walk *self, int move, float bits)
{
    move = move * LR_PHRASE + self->keys;
    bool repeats = move == self->moves[0] || move == self->moves[1] || move == self->moves[3];
    self->bits += !repeats ? bits : self->in_rhythm ? 0 : 1;
    self->in_rhythm = repeats;
    for (size_t i = LR_COUNT_OF(self->moves) - 1; i > 0; i--) {
        self->moves[i] = self->moves[i - 1];
    }
    self->moves[0] = move;
}

/* A stroke parallel to the last: `next` has its first key, and `after` its second. */
static bool start_stroke(walk *self, uint64_t next, uint64_t after, bool staggered)
{
    uint64_t start = (uint64_t)1 << self->start, near = start | neighbours(start, false);
    uint64_t onward = next & moved(after, -self->step), back = next & moved(after, self->step);
    onward &= self->keys > 2 ? columns_near(self->start) : near;
    back &= self->keys > 2 ? columns_near(self->key) : 0;
    back &= ~neighbours((uint64_t)1 << self->key, staggered); /* that is two turns */
    if (!onward && !back) {
        return false;
    }
    int key = __builtin_ctzll(onward ? onward : back);
    pay_for_move(self, onward ? NEW_STROKE + key - self->start : STROKE_BACK + key - self->key,
                 onward & near ? NEAR_START_BITS : FAR_START_BITS);
    self->step = onward ? self->step : -self->step;
    self->key = self->start = key;
    self->keys = 1;
    return true;
}

/* After a column, any other: from the same row, or back from the row where that one ended. */
static bool start_column(walk *self, uint64_t next, uint64_t after)
{
    static const int steps[] = {ROW, ROW - 1, -ROW, 1 - ROW};
    for (size_t i = 0; i < LR_COUNT_OF(steps) && self->keys > 2 && abs(self->step) >= ROW - 1;
         i++) {
        int row = ((steps[i] > 0) == (self->step > 0) ? self->start : self->key) / ROW;
        uint64_t keys = next & moved(after, -steps[i]) & (uint64_t)0xffff << ROW * row;
        if (keys) {
            int key = __builtin_ctzll(keys);
            pay_for_move(self, NEW_COLUMN + key - self->start, COLUMN_BITS);
            self->step = steps[i];
            self->key = self->start = key;
            self->keys = 1;
            return true;
        }
    }
    return false;
}

/* False if character `index` is no part of the walk. */
static bool advance(walk *self, const typing *typed, size_t index)
{
    uint64_t key = (uint64_t)1 << self->key, next = keys_at(typed, index).any;
    bool staggered = layouts[typed->layout].staggered;
    if (index > 1 && moved(key, self->step) & next) {
        self->key += self->step;
        self->keys++;
        return true;
    }
    if (index > 1 && start_stroke(self, next, keys_at(typed, index + 1).any, staggered)) {
        return true;
    }
    uint64_t near = next & neighbours(key, staggered), far = index == 1 ? next & skips(key) : 0;
    if (!near && !far) {
        return start_column(self, next, keys_at(typed, index + 1).any);
    }
    self->step = __builtin_ctzll(near ? near : far) - self->key;
    pay_for_move(self, self->step, near ? TURN_BITS : SKIP_BITS);
    self->start = self->key;
    self->key += self->step;
    self->keys = 2;
    return true;
}

/* Shift is held for runs of keys. */
typedef struct {
    bool held;
    size_t since, runs[2]; /* the lengths of the last two */
    float bits;
} shifting;

/* A change is free where it repeats an earlier run's length, and cheap where a stroke starts. */
static void pay_for_shift(shifting *self, const typing *typed, size_t index, uint64_t key,
                          bool starts_stroke)
{
    bool held = typed->capitals >> index & 1 || !(keys_at(typed, index).plain & key);
    if (held == self->held) {
        return;
    }
    size_t run = index - self->since;
    bool repeats = index > 1 && (run == self->runs[0] || run == self->runs[1]);
    self->bits += repeats || (index == 1 && self->held) ? 0
                  : index <= 1 || starts_stroke         ? 1
                                                        : 1 + log2f((float)index);
    *self = (shifting){held, index, {run, self->runs[0]}, self->bits};
}

static float start_bits(size_t layout)
{
    return layouts[layout].staggered ? 5.5F + (layout ? 1.0F : 0) : 3.5F;
}

static void offer(lr_route *by_length, size_t length, float bits)
{
    /* The logarithm's whole part spares most calls for it. */
    if (bits + (float)(lr_bit_length(length) - 1) < by_length[length].bits) {
        lr_keep_quicker(&by_length[length], (lr_route){bits + log2f((float)length), LR_FOUND_WALK});
    }
}

static void follow_walk(const typing *typed, int first_key, float most_bits, lr_route *by_length)
{
    walk self = {.key = first_key, .start = first_key, .keys = 1};
    shifting shift = {0};
    pay_for_shift(&shift, typed, 0, (uint64_t)1 << first_key, true);
    size_t shortest = 3; /* and one more if it skips keys, as three in a line is often chance */
    for (size_t i = 1; self.bits < most_bits && advance(&self, typed, i); i++) {
        shortest += i == 1 && self.bits > TURN_BITS;
        pay_for_shift(&shift, typed, i, (uint64_t)1 << self.key, self.keys == 1);
        if (i + 1 >= shortest && self.keys > 1) {
            offer(by_length, i + 1, start_bits(typed->layout) + self.bits + shift.bits);
        }
    }
}

/* The first character that leaves the row along which every second one from `first` runs. */
static size_t end_of_hand(const typing *typed, size_t first)
{
    uint64_t right = keys_at(typed, first).any, left = right;
    size_t end = first;
    while (right | left) {
        end += 2;
        right = right << 1 & keys_at(typed, end).any;
        left = left >> 1 & keys_at(typed, end).any;
    }
    return end;
}

/* Two hands in turn, each along a row, as in qpwoeiru. */
static void follow_hands(const typing *typed, lr_route *by_length)
{
    enum { SHORTEST = 6 };
    size_t end = end_of_hand(typed, 0);
    end = end < SHORTEST ? 0 : lr_min(end, end_of_hand(typed, 1));
    shifting shift = {0};
    for (size_t i = 0; i < end; i++) {
        pay_for_shift(&shift, typed, i, UINT64_MAX, false);
        if (i + 1 >= SHORTEST) {
            offer(by_length, i + 1, 2 * (start_bits(typed->layout) + 1) + shift.bits);
        }
    }
}

void lr_find_walks(const lr_keyboards *keyboards, const lr_phrase *phrase, size_t begin,
                   lr_route *cased)
{
    typing typed = {keyboards, 0, phrase->characters + begin, phrase->length - begin,
                    phrase->capitals >> begin};
    if (typed.length < 3) {
        return;
    }
    uint32_t all = 0;
    for (size_t i = 0; i < lr_min(typed.length, COLUMNS); i++) {
        all |= typed.characters[i];
    }
    follow_hands(&typed, cased + begin);
    for (; typed.layout < (all < 128 ? ASCII_LAYOUTS : LR_LAYOUTS); typed.layout++) {
        uint64_t second = keys_at(&typed, 1).any;
        uint64_t keys = neighbours(second, layouts[typed.layout].staggered) | skips(second);
        for (keys &= keys_at(&typed, 0).any; keys; keys &= keys - 1) {
            follow_walk(&typed, __builtin_ctzll(keys), begin ? MOST_INNER_WALK_BITS : INFINITY,
                        cased + begin);
        }
    }
}
