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

#endif
