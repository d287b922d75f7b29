/*
 * The device tree's way from the file to the kernel: what stock U-Boot would
 * change, and "disabled" on every device that has no model.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "qemu/units.h"
#include "sysemu/device_tree.h"
#include "t1040rdb.h"
#include <libfdt.h>

#define SOC "/soc@ffe000000"
#define ESDHC SOC "/sdhc@114000"
/* The root port's bus, the switch's two, and one for each card. */
#define LAST_BUS 4

static const char *const serial_ports[] = {
    SOC "/serial@11c500", SOC "/serial@11c600",
    SOC "/serial@11d500", SOC "/serial@11d600", NULL,
};

static const char *const other_models[] = {
    "/memory", SOC, SOC "/corenet-law@0",
    SOC "/pic@40000", SOC "/msi@41600", SOC "/global-utilities@e0000",
    SOC "/gpio@130000", NULL,
};

static void disable_unmodelled(void *tree, const char *parent, const char *slot)
{
    int node;

    fdt_for_each_subnode(node, tree, fdt_path_offset(tree, parent)) {
        g_autofree char *path =
            g_build_path("/", parent, fdt_get_name(tree, node, NULL), NULL);
        bool is_device = fdt_getprop(tree, node, "compatible", NULL) ||
                         fdt_getprop(tree, node, "reg", NULL);

        if (is_device && strcmp(path, slot) &&
            !g_strv_contains(serial_ports, path) &&
            !g_strv_contains(other_models, path)) {
            qemu_fdt_setprop_string(tree, path, "status", "disabled");
        }
    }
}

/* A core that waits in the spin table is "disabled" too. */
static void fix_core(void *tree, int core)
{
    g_autofree char *cpu = g_strdup_printf("/cpus/PowerPC,e5500@%d", core);

    qemu_fdt_setprop_string(tree, cpu, "status", core ? "disabled" : "okay");
    qemu_fdt_setprop_string(tree, cpu, "enable-method", "spin-table");
    qemu_fdt_setprop_u64(tree, cpu, "cpu-release-addr",
                         SPIN_TABLE + core * SPIN_ENTRY_SIZE);
    qemu_fdt_setprop_cell(tree, cpu, "clock-frequency", CORE_HZ);
    qemu_fdt_setprop_cell(tree, cpu, "bus-frequency", PLATFORM_HZ);
    qemu_fdt_setprop_cell(tree, cpu, "timebase-frequency", TIMEBASE_HZ);
    qemu_fdt_setprop_cell(tree, cpu, "d-cache-block-size", 64);
    qemu_fdt_setprop_cell(tree, cpu, "d-cache-size", 32 * KiB);
    qemu_fdt_setprop_cell(tree, cpu, "i-cache-block-size", 64);
    qemu_fdt_setprop_cell(tree, cpu, "i-cache-size", 32 * KiB);
}

static void fix_clocks(void *tree)
{
    qemu_fdt_setprop_cell(tree, SOC, "bus-frequency", PLATFORM_HZ);
    qemu_fdt_setprop_cell(tree, SOC "/pic@40000", "clock-frequency",
                          PLATFORM_HZ / 2);
    for (int i = 0; serial_ports[i]; i++) {
        qemu_fdt_setprop_cell(tree, serial_ports[i], "clock-frequency",
                              PLATFORM_HZ / 2);
    }
}

/* None of this describes what Linux goes on to program. */
static void fix_slot(void *tree, const char *slot, unsigned controller,
                     uint64_t ram)
{
    qemu_fdt_setprop_cells(tree, slot, "bus-range", 0, LAST_BUS);
    qemu_fdt_setprop_cell(tree, slot, "fsl,liodn", 148 + 80 * controller);
    qemu_fdt_setprop_sized_cells(tree, slot, "dma-ranges",
        1, 0x02000000, 2, 0xff000000, 2, CCSR_BASE, 2, 16 * MiB,
        1, 0x42000000, 2, 0, 2, 0, 2, MIN(ram, 0xe0000000),
        1, 0x43000000, 2, 64 * GiB, 2, 0, 2, pow2ceil(ram));
}

static void fix_boot_data(void *tree, MachineState *machine, Range64 initrd)
{
    qemu_fdt_setprop_sized_cells(tree, "/memory", "reg",
                                 2, 0, 2, machine->ram_size);
    qemu_fdt_add_path(tree, "/chosen");
    qemu_fdt_setprop_string(tree, "/chosen", "bootargs",
                            machine->kernel_cmdline);
    qemu_fdt_setprop_u64(tree, "/chosen", "linux,initrd-start", initrd.start);
    qemu_fdt_setprop_u64(tree, "/chosen", "linux,initrd-end",
                         initrd.start + initrd.size);
}

void *t1040rdb_load_tree(MachineState *machine, unsigned controller,
                         Range64 initrd)
{
    g_autofree char *slot = g_strdup_printf("/pcie@ffe2%u0000", 4 + controller);
    int size;
    void *tree = load_device_tree(machine->dtb, &size);

    if (!tree) {
        exit(EXIT_FAILURE);
    }
    if (initrd.size) {
        fix_boot_data(tree, machine, initrd);
    }
    qemu_fdt_setprop_string(tree, "/chosen", "linux,stdout-path",
                            serial_ports[0]);
    for (int core = 0; core < CORES; core++) {
        fix_core(tree, core);
    }
    /* Linux would use the RCPM, "disabled" or not, to align the time bases. */
    fdt_nop_node(tree, fdt_path_offset(tree, SOC "/global-utilities@e2000"));
    fix_clocks(tree);
    fix_slot(tree, slot, controller, machine->ram_size);
    disable_unmodelled(tree, "/", slot);
    disable_unmodelled(tree, SOC, slot);
    if (!initrd.size) {
        qemu_fdt_setprop_string(tree, ESDHC, "status", "okay");
        qemu_fdt_setprop_cell(tree, ESDHC, "clock-frequency", PLATFORM_HZ / 2);
    }
    if (nd_table[0].used) {
        t1040rdb_describe_network(tree);
    }
    fdt_pack(tree);
    return tree;
}

Range64 t1040rdb_find_region(void *tree, const char *compatible, int nth)
{
    const uint64_t *reg;
    int node = -1, len;

    do {
        node = fdt_node_offset_by_compatible(tree, node, compatible);
    } while (node >= 0 && nth--);
    reg = fdt_getprop(tree, node, "reg", &len);
    if (!reg || len != 2 * sizeof(*reg)) {
        return (Range64){ 0 };
    }
    return (Range64){ ldq_be_p(reg), ldq_be_p(reg + 1) };
}
