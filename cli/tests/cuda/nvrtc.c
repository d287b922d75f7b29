/* A libnvrtc.so of CUDA 13.0, to which every source is one kernel. driver.c knows what that does. */
#include <string.h>

int nvrtcVersion(int *major, int *minor) { return *major = 13, *minor = 0; }
int nvrtcCreateProgram(void) { return 0; }
int nvrtcCompileProgram(void) { return 0; }
int nvrtcDestroyProgram(void) { return 0; }

#define GIVES(part, text) \
	int nvrtcGet##part##Size(void *program, size_t *bytes) { return *bytes = sizeof(text), 0; } \
	int nvrtcGet##part(void *program, char *to) { return strcpy(to, text), 0; }
GIVES(ProgramLog, "") GIVES(CUBIN, "") GIVES(PTX, "")
