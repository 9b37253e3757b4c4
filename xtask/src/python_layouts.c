/* Prints the fields of `Layout`, in runtime-stacks, for the CPython whose headers it is built with. */
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <pycore_interp.h>
#include <pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 11
#include <pycore_frame.h>
#endif

#define NUMBER(name, value) printf("        " #name ": %zu,\n", (size_t)(value))
#define AT(name, type, member) NUMBER(name, offsetof(type, member))
#define SOME(name, type, member) printf("        " #name ": Some(%zu),\n", offsetof(type, member))
#define NONE(name) puts("        " #name ": None,")

int main(void)
{
	PyASCIIObject text = { .state.kind = 1 };
	unsigned state;

	memcpy(&state, &text.state, sizeof state);
	NUMBER(minor, PY_MINOR_VERSION);
	AT(interpreters, _PyRuntimeState, interpreters.head);
	AT(interpreter_next, PyInterpreterState, next);
	AT(thread_next, PyThreadState, next);
	AT(thread_id, PyThreadState, thread_id);
#if PY_MINOR_VERSION < 11
	AT(interpreter_threads, PyInterpreterState, tstate_head);
	SOME(thread_frame, PyThreadState, frame);
	NONE(cframe_frame);
	AT(frame_previous, PyFrameObject, f_back);
	AT(frame_code, PyFrameObject, f_code);
	AT(frame_instruction, PyFrameObject, f_lasti);
	AT(code_name, PyCodeObject, co_name);
	NONE(code_instructions);
#else
	AT(interpreter_threads, PyInterpreterState, threads.head);
	NONE(thread_frame);
	SOME(cframe_frame, _PyCFrame, current_frame);
	AT(frame_previous, _PyInterpreterFrame, previous);
	AT(frame_code, _PyInterpreterFrame, f_code);
	AT(frame_instruction, _PyInterpreterFrame, prev_instr);
	AT(code_name, PyCodeObject, co_qualname);
	SOME(code_instructions, PyCodeObject, co_code_adaptive);
#endif

#if PY_MINOR_VERSION == 9
	NONE(thread_cframe);
	NONE(cframe_previous);
	AT(code_lines, PyCodeObject, co_lnotab);
#else
	SOME(thread_cframe, PyThreadState, cframe);
	SOME(cframe_previous, __typeof__(*((PyThreadState *)0)->cframe), previous);
	AT(code_lines, PyCodeObject, co_linetable);
#endif

#if PY_MINOR_VERSION == 11
	SOME(frame_is_entry, _PyInterpreterFrame, is_entry);
#else
	NONE(frame_is_entry);
#endif
#if PY_MINOR_VERSION == 12
	SOME(frame_owner, _PyInterpreterFrame, owner);
#else
	NONE(frame_owner);
#endif
	NONE(frame_copy);
	NONE(code_copies);
	AT(code_file, PyCodeObject, co_filename);
	AT(code_first_line, PyCodeObject, co_firstlineno);
	AT(text_length, PyASCIIObject, length);
	AT(text_state, PyASCIIObject, state);
	NUMBER(text_kind_bit, __builtin_ctz(state));
	NUMBER(ascii_size, sizeof(PyASCIIObject));
	NUMBER(compact_size, sizeof(PyCompactUnicodeObject));
	AT(bytes_size, PyVarObject, ob_size);
	AT(bytes_data, PyBytesObject, ob_sval);
	return 0;
}
