/* The password meter. No exception made here holds a password. */
#include "binding.h"

#include <leakrank/password.h>

static void close_model(PyObject *capsule)
{
    lr_password_model_close(PyCapsule_GetPointer(capsule, "password model"));
}

static void free_banned(PyObject *capsule)
{
    lr_password_banned_free(PyCapsule_GetPointer(capsule, "banned passwords"));
}

static PyObject *open_model(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *path;
    library_call call = {0};
    lr_password_model *model = NULL;
    bool ok = PyArg_ParseTuple(arguments, "y", &path) &&
              RUN(&call, lr_password_model_open(path, &model, &call.error)) &&
              RUN(&call, lr_password_model_verify_if_small(model, &call.error));
    PyObject *capsule = ok ? PyCapsule_New(model, "password model", close_model) : NULL;
    if (!capsule) {
        lr_password_model_close(model);
    }
    return call_release(&call, capsule);
}

/* From a tuple of bytes without NULs. They last as long as the tuple and the call. */
static bool read_texts(library_call *call, PyObject *tuple, const char ***texts, size_t *count)
{
    *count = (size_t)PyTuple_Size(tuple);
    *texts = call_allocate(call, *count, sizeof **texts);
    bool ok = *texts != NULL;
    for (size_t i = 0; ok && i < *count; i++) {
        ok = PyArg_Parse(PyTuple_GetItem(tuple, (Py_ssize_t)i), "y", &(*texts)[i]);
    }
    return ok;
}

/* From a file's name, or a tuple of the passwords. */
static PyObject *open_banned(PyObject *module, PyObject *given)
{
    (void)module;
    const char *path, **texts;
    size_t count;
    library_call call = {0};
    lr_password_banned *banned = NULL;
    bool ok = PyTuple_Check(given)
                  ? read_texts(&call, given, &texts, &count) &&
                        RUN(&call, lr_password_banned_create(texts, count, &banned, &call.error))
                  : PyArg_Parse(given, "y", &path) &&
                        RUN(&call, lr_password_banned_open(path, &banned, &call.error));
    PyObject *capsule = ok ? PyCapsule_New(banned, "banned passwords", free_banned) : NULL;
    if (!capsule) {
        lr_password_banned_free(banned);
    }
    return call_release(&call, capsule);
}

/* The policy's numbers, checked by the table of options. */
static PyObject *parse_policy(PyObject *module, PyObject *options)
{
    (void)module;
    library_call call = {0};
    const lr_settings *settings = read_settings(&call, LR_JOB_PASSWORD_CHECK, NULL, options);
    return call_release(&call, settings
                                   ? Py_BuildValue("nI", (Py_ssize_t)settings->password.min_length,
                                                   settings->password.min_score)
                                   : NULL);
}

static bool read_policy(PyObject *given, lr_password_policy *policy)
{
    PyObject *banned;
    if (!PyArg_ParseTuple(given, "O&O&O", to_size, &policy->min_length, to_unsigned,
                          &policy->min_score, &banned)) {
        return false;
    }
    policy->banned = banned == Py_None ? NULL : PyCapsule_GetPointer(banned, "banned passwords");
    return banned == Py_None || policy->banned;
}

typedef struct {
    const lr_password_model *model;
    const lr_password_policy *policy;
    const char *password, **context;
    Py_ssize_t size;
    size_t context_count;
    lr_password_strength strength;
    bool rated;
} question;

/* A password that cannot be rated is an answer, as in the command. `error` then says why. */
static lr_status answer(question *self, lr_error *error)
{
    lr_password_context *context = NULL;
    lr_status status =
        self->context_count
            ? lr_password_context_create(self->context, self->context_count, &context, error)
            : LR_OK;
    if (status != LR_OK) {
        return status;
    }
    status = lr_password_judge(self->model, context, self->policy, self->password,
                               (size_t)self->size, &self->strength, error);
    lr_password_context_free(context);
    self->rated = status == LR_OK;
    return status == LR_BAD_INPUT ? LR_OK : status;
}

static PyObject *build_texts(const char *const *texts, size_t count)
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; i < count; i++) {
        append(&list, PyUnicode_FromString(texts[i]));
    }
    return list;
}

/* The fields of PasswordStrength. */
static PyObject *build_answer(const question *self, const lr_error *error)
{
    const lr_password_strength *strength = &self->strength;
    size_t count = strength->reason_count;
    return Py_BuildValue("IdNNNNddds", strength->score, strength->log10_guesses,
                         OR_NONE(self->policy, PyBool_FromLong(strength->decision == LR_ACCEPTED)),
                         build_texts(strength->reasons, count), build_texts(strength->codes, count),
                         build_texts(strength->suggestions, count), strength->rank.log2_lower,
                         strength->rank.log2_upper, strength->rank.log2_best_case,
                         self->rated ? NULL : error->message);
}

static PyObject *check_password(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *model, *context, *rules;
    question self = {0};
    lr_password_policy policy;
    library_call call = {0};
    bool ok = PyArg_ParseTuple(arguments, "y#OO!O", &self.password, &self.size, &model,
                               &PyTuple_Type, &context, &rules) &&
              (self.model = PyCapsule_GetPointer(model, "password model")) != NULL &&
              read_texts(&call, context, &self.context, &self.context_count) &&
              (rules == Py_None || read_policy(rules, &policy));
    self.policy = ok && rules != Py_None ? &policy : NULL;
    ok = ok && RUN(&call, answer(&self, &call.error));
    return call_release(&call, ok ? build_answer(&self, &call.error) : NULL);
}

PyMethodDef password_functions[] = {
    {"open_password_model", open_model, METH_VARARGS, NULL},
    {"open_banned", open_banned, METH_O, NULL},
    {"parse_policy", parse_policy, METH_O, NULL},
    {"check_password", check_password, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
