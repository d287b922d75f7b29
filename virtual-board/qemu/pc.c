/*
 * The same switch and GPU in a PC: QEMU's microvm, whose ACPI tables describe
 * a host bridge, with the models answering in that bridge's place.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "exec/address-spaces.h"
#include "hw/i386/microvm.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "models.h"

#define TYPE_PC_SLOT "pc-slot"
OBJECT_DECLARE_SIMPLE_TYPE(PcSlot, PC_SLOT)

struct PcSlot {
    DeviceState parent;
    char *settings;
    MemoryRegion windows[3];
};

static void realize(DeviceState *device, Error **errp)
{
    PcSlot *slot = PC_SLOT(device);
    struct GPEXConfig *bridge = &MICROVM_MACHINE(qdev_get_machine())->gpex;
    MemMapEntry windows[] = { bridge->ecam, bridge->mmio32, bridge->mmio64 };
    MemoryRegion *models;

    if (!slot->settings || !bridge->ecam.size) {
        error_setg(errp, "it needs settings, and a microvm with pcie=on");
        return;
    }
    models = models_attach((ModelsMachine) { .is_pc = true }, slot->settings);
    for (int i = 0; i < ARRAY_SIZE(windows); i++) {
        memory_region_init_alias(&slot->windows[i], OBJECT(slot), "slot",
                                 models, windows[i].base, windows[i].size);
        memory_region_add_subregion_overlap(get_system_memory(),
                                            windows[i].base,
                                            &slot->windows[i], 1);
    }
}

static Property properties[] = {
    DEFINE_PROP_STRING("settings", PcSlot, settings),
    DEFINE_PROP_END_OF_LIST(),
};

static void class_init(ObjectClass *class, void *unused)
{
    DeviceClass *device = DEVICE_CLASS(class);

    device->realize = realize;
    device_class_set_props(device, properties);
}

static const TypeInfo types[] = {
    {
        .name = TYPE_PC_SLOT,
        .parent = TYPE_DEVICE,
        .instance_size = sizeof(PcSlot),
        .class_init = class_init,
    },
};

DEFINE_TYPES(types)
