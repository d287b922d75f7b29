/*
 * A network card. Nothing models the Frame Manager, so this is QEMU's virtio
 * card, at an address that no real board uses.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "hw/qdev-properties.h"
#include "hw/sysbus.h"
#include "hw/virtio/virtio-mmio.h"
#include "hw/virtio/virtio-net.h"
#include "sysemu/device_tree.h"
#include "t1040rdb.h"

#define BASE 0xf0a000000ULL
#define BUS_NODE "/virtual-bus"
#define NODE BUS_NODE "/ethernet@f0a000000"
/* One that the T1040 leaves unused. */
#define INTERRUPT 49
#define LEVEL_HIGH 2

void t1040rdb_create_network(NICInfo *nic, DeviceState *mpic)
{
    DeviceState *transport = qdev_new(TYPE_VIRTIO_MMIO);
    DeviceState *card = qdev_new(TYPE_VIRTIO_NET);

    qdev_prop_set_bit(transport, "force-legacy", false);
    sysbus_realize_and_unref(SYS_BUS_DEVICE(transport), &error_fatal);
    sysbus_mmio_map(SYS_BUS_DEVICE(transport), 0, BASE);
    sysbus_connect_irq(SYS_BUS_DEVICE(transport), 0,
                       qdev_get_gpio_in(mpic, INTERRUPT));
    qdev_set_nic_properties(card, nic);
    qdev_realize_and_unref(card, BUS(&VIRTIO_MMIO(transport)->bus),
                           &error_fatal);
}

void t1040rdb_describe_network(void *tree)
{
    /* Linux looks for this platform's devices only on a bus. */
    qemu_fdt_add_subnode(tree, BUS_NODE);
    qemu_fdt_setprop_string(tree, BUS_NODE, "compatible", "simple-bus");
    qemu_fdt_setprop_cell(tree, BUS_NODE, "#address-cells", 2);
    qemu_fdt_setprop_cell(tree, BUS_NODE, "#size-cells", 2);
    qemu_fdt_setprop(tree, BUS_NODE, "ranges", NULL, 0);
    qemu_fdt_add_subnode(tree, NODE);
    qemu_fdt_setprop_string(tree, NODE, "compatible", "virtio,mmio");
    qemu_fdt_setprop_sized_cells(tree, NODE, "reg", 2, BASE, 2, 0x200);
    qemu_fdt_setprop_cells(tree, NODE, "interrupts",
                           INTERRUPT, LEVEL_HIGH, 0, 0);
}
