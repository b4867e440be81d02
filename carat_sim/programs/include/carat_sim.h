/* Requests to carat-sim's kernel. Passing these functions a pointer does not pin it.
 * Unless it says otherwise, an int function returns 0 on success and -1 on failure. */
#ifndef CARAT_SIM_H
#define CARAT_SIM_H

#include <stddef.h>

#define SIM_NONE 0
#define SIM_READ 1
#define SIM_WRITE 2

/* Move p's page or allocation now, as --move-unit says. Fails if the move is vetoed. */
int sim_move(void *p);

/* Swap p's allocation out. The next access brings it back. */
int sim_swap_out(void *p);

void sim_compact(void);

/* Set the permission of some bytes of one allocation. It stays with them when they move. */
int sim_protect(void *p, size_t size, int permission);

/* Run entry(argument) as a new process of this program, with fresh globals. It gets `permission`
 * for the argument's allocation, and for nothing else of ours. Returns its number. */
int sim_spawn(int (*entry)(void *), void *argument, int permission);

/* Wait for a process to end, and return its exit status. */
int sim_wait(int process);

/* Give another process a permission for p's allocation. SIM_NONE takes it away. */
int sim_share(void *p, int process, int permission);

/* The block with this name, for reading and writing. The first process to ask makes it, zeroed. */
void *sim_shared_block(const char *name, size_t size);

/* Under paging and dvm: give a process p's allocation, copying each page only when it is written. */
int sim_share_copy(void *p, int process);

/* Make a protection domain, and return its number. It can read the program's constants, and owns
 * whatever it allocates. Anything else must be exported to it. */
int sim_domain(void);

/* As the owner of some bytes, give a domain or process a permission for them. SIM_NONE revokes. */
int sim_export(void *p, size_t size, int domain, int permission);

/* Make a gate into a domain that we made, or into our own, and return the gate's number. */
int sim_gate(int domain, int (*entry)(void *));

/* Call through a gate. Returns the entry's result, or -1 if it faulted. */
int sim_call(int gate, void *argument);

/* Under mmp with mini-SST entries: make `size` bytes of an mmap mapping stand for the bytes at
 * `source`, without copying. `size` is at least 64. The mapping becomes read-only; both are pinned. */
int sim_translate(void *view, const void *source, size_t size);

/* Run entry(argument) on the accelerator, which shares our pointers, and return its result. */
int sim_accelerate(int (*entry)(void *), void *argument);

#endif
