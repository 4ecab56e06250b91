#include "subject.h"

#include "output.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const cli_option target_options[] = {
    {"key", "HEX|FILE", "The true master key (default: the set's, if it has one)", parse_text,
     .offset = offsetof(target_settings, key), .is_key = true},
    {"target", "NAME",
     "The value that leaks: aes-sbox (default), aes-last-round, aes-last-round-hd, des-sbox, "
     "des-round-hd, present-sbox, or table:FILE with a row for each guess and a column for each "
     "text",
     parse_text, .offset = offsetof(target_settings, name)},
    {"model", "NAME", "How it leaks: hw (default), bit:N, value or table:FILE", parse_text,
     .offset = offsetof(target_settings, model)},
    {"subkeys", "LIST", "Which subkeys, such as 0,2,8:12 (default: all)", parse_indices,
     .offset = offsetof(target_settings, subkeys)},
    {0},
};

static lr_status read_model(const char *path, const lr_resources *resources, set_subject *self,
                            lr_error *error)
{
    table_file *model = &self->model;
    TRY(table_file_read(path, resources, model, error));
    if (model->rows > 1 && model->columns > 1) {
        return FAIL(error, LR_BAD_INPUT,
                    "%s: is %zu x %zu, but a model is one row or one column, with the leakage of "
                    "each value",
                    path, model->rows, model->columns);
    }
    self->options.model_table = model->values;
    self->options.model_size = model->rows * model->columns;
    self->options.model_table_name = path;
    return LR_OK;
}

static lr_status read_table(const char *path, const lr_resources *resources, set_subject *self,
                            lr_error *error)
{
    lr_source *texts = self->set.plaintexts ? self->set.plaintexts : self->set.ciphertexts;
    if (!texts) {
        return FAIL(
            error, LR_BAD_INPUT,
            "%s: holds no texts, which the table %s needs; give them separately (--plaintexts)",
            self->set.traces->name, path);
    }
    uint8_t first[LR_MAX_KEY_BYTES];
    if (texts->rows > 0 && texts->columns <= sizeof first) { /* unusable texts have no true width */
        TRY(lr_source_read_bytes(texts, (lr_range){0, 1}, first, error));
    }
    TRY(table_file_read(path, resources, &self->table, error));
    self->options.table = self->table.values;
    self->options.table_guesses = self->table.rows;
    self->options.table_texts = self->table.columns;
    self->options.table_name = path;
    self->options.text_bytes = texts->columns;
    self->options.table_uses_ciphertexts = !self->set.plaintexts;
    return LR_OK;
}

static lr_status create_target(const char *key_text, set_subject *self, lr_error *error)
{
    TRY(lr_target_create(&self->options, &self->target, error));
    size_t subkeys[LR_MAX_SUBKEYS];
    lr_error cause;
    if (key_text && lr_target_subkeys(self->target, &self->key, subkeys, &cause) != LR_OK) {
        /* A file is named, but a typed key is not repeated. */
        bool typed = !strpbrk(key_text, "./") && access(key_text, F_OK) != 0;
        return FAIL(error, LR_BAD_INPUT, "%s: %s", typed ? "--key" : key_text, cause.message);
    }
    return LR_OK;
}

/* A table takes its width from the set. A cipher is checked before the set, which may be slow to
 * open. */
static lr_status open_parts(const invocation *call, const set_settings *set,
                            const target_settings *target, const char *output, set_subject *self,
                            lr_error *error)
{
    const char *table = table_file_path(target->name), *model = table_file_path(target->model);
    if (output && delivers(call)) {
        TRY(check_output(output, call, set, target->key, error));
        TRY(lr_output_check(output, (const char *[]){table, model}, 2, error));
    }
    TRY(key_read(target->key, &self->key, error));
    if (model) {
        TRY(read_model(model, &call->resources, self, error));
    }
    if (!table) {
        TRY(create_target(target->key, self, error));
    }
    TRY(set_open(call, set, (set_use){&self->key, output}, &self->set, error));
    if (table) {
        TRY(read_table(table, &call->resources, self, error));
        TRY(create_target(target->key, self, error));
    }
    return LR_OK;
}

lr_status subject_open(const invocation *call, const set_settings *set,
                       const target_settings *target, const char *output, set_subject *opened,
                       lr_error *error)
{
    *opened = (set_subject){
        .options.name = target->name,
        .options.model = target->model,
        .options.subkeys = target->subkeys.count > 0 ? target->subkeys.indices : NULL,
        .options.subkey_count = target->subkeys.count,
    };
    lr_status status = open_parts(call, set, target, output, opened, error);
    if (status != LR_OK) {
        subject_close(opened);
    }
    return status;
}

void subject_close(set_subject *opened)
{
    lr_set_close(&opened->set);
    lr_target_free(opened->target);
    free(opened->table.values);
    free(opened->model.values);
}
