// The arena, which holds whatever lasts for one call.
#include "internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct block {
    struct block *next;
    max_align_t data[];
} * arena;
bool gb_host_allocates_in_arena;

void *gb_checked(void *memory) {
    if (memory) return memory;
    fputs("out of memory: raise the source's `memory`\n", stderr);
    abort();
}

void *gb_alloc(size_t size) {
    struct block *block = gb_checked(size < SIZE_MAX / 2 ? calloc(1, sizeof *block + size) : NULL);
    block->next = arena;
    arena = block;
    return block->data;
}

void *gb_copy(const void *data, size_t size, size_t new_size) {
    return size ? memcpy(gb_alloc(new_size), data, size) : gb_alloc(new_size);
}

// A list doubles whenever its length is a power of two.
void *gb_grow(void *items, size_t length, size_t item_size) {
    if (length & (length - 1)) return items;
    return gb_copy(items, length * item_size, (length ? 2 * length : 1) * item_size);
}

void gb_empty_arena(void) {
    for (struct block *next; arena; arena = next) {
        next = arena->next;
        free(arena);
    }
}

// Replaces the bindings' allocator. Only our own host calls may use the arena, as the WASI adapter
// keeps what it allocates. The extra byte ends each string with a NUL.
#ifdef __wasm__
__attribute__((export_name("cabi_realloc")))
#endif
void *
cabi_realloc(void *old, size_t old_size, size_t align, size_t size) {
    if (gb_host_allocates_in_arena) {
        return gb_copy(old, old_size < size ? old_size : size, size + 1);
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the bindings free no empty list.
    return size ? gb_checked(realloc(old, size)) : (void *)align;
}
