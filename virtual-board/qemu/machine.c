/*
 * A T1040RDB at the moment when U-Boot jumps to Linux: four e5500s, DDR, the
 * interrupt controller, the UARTs, the SD controller and a network card. The
 * rest is in the Rust models.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "qemu/units.h"
#include "cpu.h"
#include "elf.h"
#include "exec/address-spaces.h"
#include "hw/char/serial.h"
#include "hw/irq.h"
#include "hw/loader.h"
#include "hw/ppc/openpic.h"
#include "hw/ppc/ppc.h"
#include "hw/qdev-properties.h"
#include "hw/sysbus.h"
#include "sysemu/reset.h"
#include "sysemu/sysemu.h"
#include "t1040rdb.h"
#include <libfdt.h>

#define TYPE_T1040RDB MACHINE_TYPE_NAME("t1040rdb")
OBJECT_DECLARE_SIMPLE_TYPE(T1040Rdb, T1040RDB)

#define MPIC_BASE (CCSR_BASE + 0x40000)
#define SVR_T1040E 0x85280011
#define EPAPR_MAGIC 0x45504150

struct T1040Rdb {
    MachineState parent;
    uint8_t controller;
    char *settings;
    uint32_t seed;
    uint64_t entry;
    uint64_t tree_address;
    DeviceState *mpic;
    /* A bit for each UART that is asking for attention. */
    unsigned uart_requests;
};

static void reset_cores(void *opaque)
{
    T1040Rdb *board = opaque;
    CPUState *core;

    CPU_FOREACH(core) {
        cpu_reset(core);
        core->halted = true;
    }
    t1040rdb_start_core(first_cpu, board->entry, board->tree_address);
    POWERPC_CPU(first_cpu)->env.gpr[6] = EPAPR_MAGIC;
}

static void create_cores(T1040Rdb *board)
{
    t1040rdb_take_turns(board->seed);
    for (int i = 0; i < CORES; i++) {
        PowerPCCPU *cpu = POWERPC_CPU(cpu_create(board->parent.cpu_type));
        CPUPPCState *env = &cpu->env;

        env->spr_cb[SPR_BOOKE_PIR].default_value = i;
        env->spr_cb[SPR_E500_SVR].default_value = SVR_T1040E;
        env->mpic_iack = MPIC_BASE + 0xa0;
        t1040rdb_report_load_errors(cpu);
        ppc_booke_timers_init(cpu, TIMEBASE_HZ, PPC_TIMER_E500);
    }
    t1040rdb_create_spin_table();
    qemu_register_reset(reset_cores, board);
}

static void create_mpic(T1040Rdb *board)
{
    SysBusDevice *mpic;
    CPUState *core;

    board->mpic = qdev_new(TYPE_OPENPIC);
    mpic = SYS_BUS_DEVICE(board->mpic);
    qdev_prop_set_uint32(board->mpic, "model", OPENPIC_MODEL_FSL_MPIC_42);
    qdev_prop_set_uint32(board->mpic, "nb_cpus", CORES);
    sysbus_realize_and_unref(mpic, &error_fatal);
    CPU_FOREACH(core) {
        int outputs = core->cpu_index * OPENPIC_OUTPUT_NB;

        sysbus_connect_irq(mpic, outputs + OPENPIC_OUTPUT_INT,
                           qdev_get_gpio_in(DEVICE(core), PPCE500_INPUT_INT));
        sysbus_connect_irq(mpic, outputs + OPENPIC_OUTPUT_CINT,
                           qdev_get_gpio_in(DEVICE(core), PPCE500_INPUT_CINT));
    }
    sysbus_mmio_map(mpic, 0, MPIC_BASE);
}

/* The two UARTs of a pair share an interrupt. */
static void set_uart_irq(void *opaque, int uart, int level)
{
    T1040Rdb *board = opaque;

    board->uart_requests = deposit32(board->uart_requests, uart, 1, !!level);
    qemu_set_irq(qdev_get_gpio_in(board->mpic, 36 + uart / 2),
                 extract32(board->uart_requests, uart & ~1, 2) != 0);
}

static void create_uarts(T1040Rdb *board)
{
    static const hwaddr offsets[] = { 0x11c500, 0x11c600, 0x11d500, 0x11d600 };

    for (int i = 0; i < ARRAY_SIZE(offsets); i++) {
        serial_mm_init(get_system_memory(), CCSR_BASE + offsets[i], 0,
                       qemu_allocate_irq(set_uart_irq, board, i),
                       PLATFORM_HZ / 2 / 16, serial_hd(i), DEVICE_BIG_ENDIAN);
    }
}

/* Gives the initrd's place. */
static Range64 load_vmlinux(T1040Rdb *board)
{
    MachineState *machine = &board->parent;
    uint64_t kernel_end;
    Range64 initrd;
    int64_t size;

    if (load_elf(machine->kernel_filename, NULL, NULL, NULL, &board->entry,
                 NULL, &kernel_end, NULL, 1, PPC_ELF_MACHINE, 0, 0) < 0) {
        error_report("cannot load %s as a vmlinux", machine->kernel_filename);
        exit(EXIT_FAILURE);
    }
    board->tree_address = ROUND_UP(kernel_end, MiB);
    initrd.start = board->tree_address + MiB;
    size = load_image_targphys(machine->initrd_filename, initrd.start,
                               BOOT_MAP - initrd.start);
    if (size < 0) {
        error_report("cannot load %s: with the kernel it must fit in 64 MiB",
                     machine->initrd_filename);
        exit(EXIT_FAILURE);
    }
    initrd.size = size;
    return initrd;
}

/* DDR as a U-Boot left it, from Linux's entry at 0 up to the tree. */
static void load_memory(T1040Rdb *board)
{
    const char *file = board->parent.kernel_filename;
    int64_t size = load_image_targphys(file, 0, BOOT_MAP);

    if (size < 0) {
        error_report("cannot load %s into 64 MiB", file);
        exit(EXIT_FAILURE);
    }
    board->tree_address = size;
}

/* Gives the tree that the kernel will see. */
static void *load_images(T1040Rdb *board)
{
    MachineState *machine = &board->parent;
    Range64 initrd = { 0 };
    void *tree;

    if (machine->initrd_filename) {
        initrd = load_vmlinux(board);
    } else {
        load_memory(board);
    }
    tree = t1040rdb_load_tree(machine, board->controller, initrd);
    rom_add_blob_fixed("tree", tree, fdt_totalsize(tree), board->tree_address);
    return tree;
}

/* They get every physical address that nothing else serves. */
static void attach_models(T1040Rdb *board)
{
    void *tree = MACHINE(board)->fdt;
    ModelsMachine machine = {
        .ram = MACHINE(board)->ram_size,
        .pool = t1040rdb_find_region(tree, "peerlane,pool", 0),
        .controller = board->controller,
    };
    MemoryRegion *models;

    for (int i = 0; i < ARRAY_SIZE(machine.shadows); i++) {
        machine.shadows[i] = t1040rdb_find_region(tree, "peerlane,shadow", i);
    }
    t1040rdb_watch(machine.pool);
    models = models_attach(machine, board->settings);
    memory_region_add_subregion_overlap(get_system_memory(), 0, models, -1);
}

static void init_machine(MachineState *machine)
{
    T1040Rdb *board = T1040RDB(machine);
    DriveInfo *card = drive_get(IF_SD, 0, 0);

    if (!machine->kernel_filename || !machine->initrd_filename == !card ||
        !machine->dtb || !board->settings || board->controller > 3 ||
        machine->ram_size < GiB || machine->ram_size > 16 * GiB) {
        error_report("the board needs -kernel, -dtb, -initrd or an SD card, "
                     "settings=FILE, a controller from 0 to 3, "
                     "and 1 to 16 GiB of RAM");
        exit(EXIT_FAILURE);
    }
    memory_region_add_subregion(get_system_memory(), 0, machine->ram);
    create_cores(board);
    create_mpic(board);
    create_uarts(board);
    if (card) {
        t1040rdb_create_esdhc(card, qdev_get_gpio_in(board->mpic, 48));
    }
    if (nd_table[0].used) {
        t1040rdb_create_network(&nd_table[0], board->mpic);
    }
    machine->fdt = load_images(board);
    attach_models(board);
}

static void set_settings(Object *object, const char *path, Error **errp)
{
    T1040RDB(object)->settings = g_strdup(path);
}

static void init_instance(Object *object)
{
    T1040RDB(object)->controller = 1;
    object_property_add_uint8_ptr(object, "controller",
                                  &T1040RDB(object)->controller,
                                  OBJ_PROP_FLAG_READWRITE);
    object_property_add_uint32_ptr(object, "seed", &T1040RDB(object)->seed,
                                   OBJ_PROP_FLAG_READWRITE);
    object_property_add_str(object, "settings", NULL, set_settings);
}

static void init_class(ObjectClass *class, void *data)
{
    MachineClass *machine = MACHINE_CLASS(class);

    machine->desc = "NXP T1040RDB with a GPU and an FPGA behind a PCIe switch";
    machine->init = init_machine;
    machine->default_cpu_type = POWERPC_CPU_TYPE_NAME("e5500");
    machine->min_cpus = machine->max_cpus = machine->default_cpus = CORES;
    machine->default_ram_size = 2 * GiB;
    machine->default_ram_id = "ddr";
}

static const TypeInfo types[] = {
    {
        .name = TYPE_T1040RDB,
        .parent = TYPE_MACHINE,
        .instance_size = sizeof(T1040Rdb),
        .instance_init = init_instance,
        .class_init = init_class,
    },
};
DEFINE_TYPES(types)
