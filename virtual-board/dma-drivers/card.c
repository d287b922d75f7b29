// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Linux's xdma and amd-qdma drive platform devices. This makes one of the
 * FPGA's PCI function, as a card's own driver would, and then checks it.
 */
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/platform_data/amd_qdma.h>
#include <linux/platform_data/amd_xdma.h>
#include <linux/platform_device.h>

#include "check.h"

#define VECTORS (2 * CHANNELS)

static struct xdma_chan_info xdma_ways[] = { { DMA_MEM_TO_DEV }, { DMA_DEV_TO_MEM } };
static struct qdma_queue_info qdma_ways[] = { { DMA_MEM_TO_DEV }, { DMA_DEV_TO_MEM } };
static struct dma_slave_map map[2 * CHANNELS];

static struct platform_device *add_core(struct pci_dev *pci, bool is_xdma)
{
	struct device *dev = &pci->dev;
	struct xdma_platdata xdma = {
		.max_dma_channels = CHANNELS,
		.device_map_cnt = ARRAY_SIZE(map),
		.device_map = map,
	};
	struct qdma_platdata qdma = {
		.max_mm_channels = CHANNELS,
		.device_map = map,
		.dma_dev = dev,
	};
	int bar = is_xdma ? 1 : 0;
	struct resource resources[] = {
		DEFINE_RES_MEM(pci_resource_start(pci, bar), pci_resource_len(pci, bar)),
		DEFINE_RES_NAMED(pci_irq_vector(pci, 0), VECTORS, NULL, IORESOURCE_IRQ),
	};

	for (int i = 0; i < ARRAY_SIZE(map); i++) {
		map[i].devname = dev_name(dev);
		map[i].slave = channel_names[i % 2][i / 2];
		map[i].param = is_xdma ? (void *)&xdma_ways[i % 2] : &qdma_ways[i % 2];
	}
	resources[0].parent = &pci->resource[bar];
	return platform_device_register_resndata(dev, is_xdma ? "xdma" : "amd-qdma",
						 PLATFORM_DEVID_NONE,
						 resources, ARRAY_SIZE(resources),
						 is_xdma ? (void *)&xdma : &qdma,
						 is_xdma ? sizeof(xdma) : sizeof(qdma));
}

static int probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	bool is_xdma = pci->class >> 8 == PCI_CLASS_COMMUNICATION_SERIAL;
	struct platform_device *core;
	int err;

	err = pcim_enable_device(pci);
	if (err)
		return err;
	pci_set_master(pci);
	err = pci_alloc_irq_vectors(pci, VECTORS, VECTORS, PCI_IRQ_MSIX);
	if (err < 0)
		return err;
	core = add_core(pci, is_xdma);
	if (IS_ERR(core))
		return PTR_ERR(core);
	err = check_channels(&pci->dev, is_xdma);
	if (!err)
		dev_info(&pci->dev, "%s passed\n", core->name);
	platform_device_unregister(core);
	return err;
}

static const struct pci_device_id ids[] = { { PCI_VDEVICE(XILINX, 0x9034) }, {} };

static struct pci_driver card_driver = {
	.name = KBUILD_MODNAME,
	.id_table = ids,
	.probe = probe,
};
module_pci_driver(card_driver);

MODULE_DESCRIPTION("Checks the virtual board's DMA cores with Linux's own drivers");
MODULE_LICENSE("GPL");
