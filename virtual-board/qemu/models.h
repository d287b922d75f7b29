/*
 * The Rust models. virtual-board/models/src/ffi.rs defines all but the last
 * two.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef T1040RDB_MODELS_H
#define T1040RDB_MODELS_H

typedef struct Models Models;

typedef struct Range64 {
    uint64_t start;
    uint64_t size;
} Range64;

typedef struct ModelsMachine {
    uint64_t ram;
    Range64 pool;
    Range64 shadows[4];
    uint32_t controller;
    bool is_pc;
    void (*read)(uint64_t address, uint8_t *data, size_t len);
    void (*write)(uint64_t address, const uint8_t *data, size_t len);
    void (*reset)(void);
} ModelsMachine;

typedef struct ModelsBarriers {
    uint64_t full;
    uint64_t light;
    uint64_t between_stores;
    uint64_t instruction;
    uint64_t full_in_user_space;
} ModelsBarriers;

typedef enum ModelsAccess {
    MODELS_LOAD,
    MODELS_STORE,
    MODELS_ZERO_BLOCK,
    MODELS_LOAD_AND_RESERVE,
    MODELS_STORE_CONDITIONAL,
} ModelsAccess;

/* A call that breaks one of the board's rules names it and exits with 125. */
Models *models_new(const ModelsMachine *machine, const char *settings);
uint64_t models_run_until(const Models *models, uint64_t now);
/* False if the load got no data. */
bool models_read(const Models *models, uint64_t address, uint64_t *value,
                 size_t len);
void models_write(const Models *models, uint64_t address, uint64_t value,
                  size_t len);
/* Before an access. False if it takes an alignment interrupt instead. */
bool models_watch(const Models *models, size_t core,
                  const ModelsBarriers *barriers, ModelsAccess access,
                  uint64_t address, uint64_t len);
void models_write_report(const Models *models);

/*
 * Starts the models, filling in the machine's callbacks. Gives a region that
 * stands for all physical addresses.
 */
MemoryRegion *models_attach(ModelsMachine machine, const char *settings_file);
const Models *models_attached(void);

#endif
