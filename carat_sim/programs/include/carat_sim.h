/* Requests to carat-sim's kernel. Passing these functions a pointer does not pin it.
 * Unless it says otherwise, an int function returns 0 on success and -1 on failure. */
#ifndef CARAT_SIM_H
#define CARAT_SIM_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SIM_NONE 0
#define SIM_READ 1
#define SIM_WRITE 2

/* Move p's page or allocation now, as --move-unit says. Fails if the move is vetoed. */
int sim_move(void *p);

/* Swap p's allocation out. The next access brings it back. */
int sim_swap_out(void *p);

void sim_compact(void);

/* Collect garbage: free each heap block that no pointer leads to. Returns how many there were. */
size_t sim_collect(void);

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

/* Mark the start of a part of the run, with a `phase` event. Experiments measure "kernel". */
void sim_phase(const char *name);

/* A zeroed block of kernel.block_size bytes, or NULL. Give it back with free. */
void *sim_block(void);
size_t sim_block_size(void);

/* ToAST's memory types. `TOAST(ENCLAVE) int *p` is a typed pointer: use it with plain loads and
 * stores, memcpy, memmove and memset. For a type of your own, define TOAST_NAME as its space. */
#define TOAST_DRAM 1
#define TOAST_PERSISTENT 2
#define TOAST_ENCLAVE 3
#define TOAST_HOST 4
#define TOAST_NIC 5
#define TOAST(type) __attribute__((address_space(TOAST_##type)))

#define TOAST_NEW(type, T, count) ((TOAST(type) T *)toast_alloc(TOAST_##type, sizeof(T) * (count)))
#define TOAST_ROOT(type, T) ((TOAST(type) T *)toast_root(TOAST_##type, sizeof(T)))
#define TOAST_RECEIVE(type, size) ((TOAST(type) char *)toast_receive(TOAST_##type, size))
#define TOAST_BUFFER(type) ((TOAST(type) char *)toast_buffer(TOAST_##type))

/* Zeroed memory of a type. The functions below take a typed pointer cast to void *. */
void *toast_alloc(int type, size_t size);
void toast_free(void *p);
/* Free everything of a type, and start its next epoch. */
int toast_revoke(int type);

/* The one block of a type that a later run finds again, if the type is persistent. */
void *toast_root(int type, size_t size);
void toast_flush(void *p, size_t size);
/* After a crash, the writes between begin and commit are all there, or none of them is. */
int toast_begin(int type);
int toast_commit(int type);
int toast_rollback(int type);

/* The next packet, until the next call; NULL after the last. */
void *toast_receive(int type, size_t *size);
/* The 256-byte slot that the next toast_send transmits from. */
void *toast_buffer(int type);
int toast_send(int type, size_t size);

/* Play an attacker on the memory bus: copy the raw bytes, or flip a bit. */
int toast_snoop(void *to, void *p, size_t size);
int toast_tamper(void *p);

/* A handler answers with one of these. After CONTINUE a read gives `data`, and a write counts as
 * done. After ABORT a read gives zeros, a write is dropped, and an open transaction rolls back. */
enum { TOAST_RETRY, TOAST_CONTINUE, TOAST_ABORT };
struct toast_error {
    int type, is_real /* 0 if it was injected */, is_write, line;
    size_t size;
    unsigned char data[];
};
void toast_on_error(int type, int (*handler)(struct toast_error *));
/* How many of a type's accesses have been aborted. */
long toast_aborted(int type);

#ifdef __cplusplus
}
#endif

#endif
