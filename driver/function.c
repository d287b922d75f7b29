// SPDX-License-Identifier: GPL-2.0
/*
 * The FPGA's PCI function: binding it, and starting and stopping its DMA.
 *
 * Only configuration space is touched here. A load from a card that has
 * gone is a machine check on the e5500. The function is never reset
 * either: an FLR hangs a design that advertises it without wiring it up.
 */
#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "internal.h"

/* Loading a new bitstream clears the memory enable, along with the BARs. */
bool peerlane_function_usable(struct peerlane_function *fn)
{
	u16 command;

	lockdep_assert_held(&fn->lock);
	if (fn->gone)
		return false;

	pci_read_config_word(fn->pdev, PCI_COMMAND, &command);
	return !PCI_POSSIBLE_ERROR(command) && (command & PCI_COMMAND_MEMORY);
}

int peerlane_function_start_dma(struct peerlane_function *fn)
{
	if (!peerlane_function_usable(fn))
		return -ENODEV;

	/* A status word must not overtake its frame, nor either bypass the caches. */
	pcie_capability_clear_word(fn->pdev, PCI_EXP_DEVCTL,
				   PCI_EXP_DEVCTL_RELAX_EN | PCI_EXP_DEVCTL_NOSNOOP_EN);
	pci_set_master(fn->pdev);
	fn->had_dma = true;
	return 0;
}

static bool has_reads_pending(struct pci_dev *pdev)
{
	u16 status;

	pcie_capability_read_word(pdev, PCI_EXP_DEVSTA, &status);
	return status & PCI_EXP_DEVSTA_TRPND;
}

/*
 * This waits up to 700 ms for the function's reads. It flushes its posted
 * writes too, because the answer to our status read cannot pass them.
 *
 * A function that does not come to rest may not heed its bus master bit
 * either. Its port does, and has no other card below it.
 */
static int halt(struct pci_dev *pdev, bool was_stuck)
{
	struct pci_dev *port = pci_upstream_bridge(pdev);

	pci_clear_master(pdev);
	if (was_stuck ? !has_reads_pending(pdev) : pci_wait_for_pending_transaction(pdev))
		return 0;
	/* A link that goes down during the wait reads as pending, too. */
	if (!pci_device_is_present(pdev))
		return -ENODEV;
	if (port)
		pci_clear_master(port);
	/* This read flushes what got past the port. */
	if (has_reads_pending(pdev) && !was_stuck)
		pci_err(pdev, "DMA requests do not complete; reload the FPGA\n");
	return -ETIMEDOUT;
}

int peerlane_function_stop_dma(struct peerlane_function *fn)
{
	int err;

	lockdep_assert_held(&fn->lock);
	if (fn->gone || !pci_device_is_present(fn->pdev))
		return -ENODEV;

	err = halt(fn->pdev, fn->cut_off);
	if (!err && fn->cut_off && pci_upstream_bridge(fn->pdev))
		pci_set_master(pci_upstream_bridge(fn->pdev));
	if (err != -ENODEV)
		fn->cut_off = err;
	return err;
}

static void function_free(struct kref *ref)
{
	struct peerlane_function *fn = container_of(ref, struct peerlane_function, ref);
	struct page *page, *next;

	list_for_each_entry_safe(page, next, &fn->stand_ins, lru)
		__free_page(page);
	pci_dev_put(fn->pdev);
	kfree(fn);
}

void peerlane_function_put(struct peerlane_function *fn)
{
	kref_put(&fn->ref, function_free);
}

static int function_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct peerlane_function *fn;
	int err;

	if (!pci_is_pcie(pdev) || pci_is_bridge(pdev))
		return dev_err_probe(&pdev->dev, -EINVAL, "not a PCIe endpoint\n");

	/* The boot loader leaves DMA on. First, since enabling the function opens its port. */
	err = halt(pdev, false);
	if (err)
		return err;

	err = pcim_enable_device(pdev);
	if (err)
		return err;
	err = dma_set_mask(&pdev->dev, DMA_BIT_MASK(64));
	if (err)
		return err;
	/* After pcim_enable_device(), these are released on unbinding. */
	err = pci_request_mem_regions(pdev, KBUILD_MODNAME);
	if (err)
		return err;

	fn = kzalloc(sizeof(*fn), GFP_KERNEL);
	if (!fn)
		return -ENOMEM;
	fn->pdev = pci_dev_get(pdev);
	fn->domain = pci_domain_nr(pdev->bus);
	INIT_LIST_HEAD(&fn->bar_parts);
	INIT_LIST_HEAD(&fn->pins);
	INIT_LIST_HEAD(&fn->stand_ins);
	kref_init(&fn->ref);
	mutex_init(&fn->lock);
	snprintf(fn->name, sizeof(fn->name), "peerlane-%s", pci_name(pdev));
	pci_set_drvdata(pdev, fn);

	err = peerlane_node_add(fn);
	if (err)
		peerlane_function_put(fn);
	return err;
}

/* Takes the function from its owner, who keeps the pool until it lets go. */
static void function_shutdown(struct pci_dev *pdev)
{
	struct peerlane_function *fn = pci_get_drvdata(pdev);

	peerlane_failsafe_leave(fn);
	guard(mutex)(&fn->lock);
	if (fn->gone)
		return;
	if (fn->owner)
		unmap_mapping_range(fn->owner->f_mapping, 0, 0, 1);
	peerlane_failsafe_forget(fn);
	if (fn->owner)
		peerlane_watchdog_abort_all();
	peerlane_function_stop_dma(fn);
	if (fn->owner)
		peerlane_pool_unmap(fn->pdev, fn->pool_bus);
	fn->gone = true;
}

static void function_remove(struct pci_dev *pdev)
{
	struct peerlane_function *fn = pci_get_drvdata(pdev);

	peerlane_node_remove(fn);
	function_shutdown(pdev);
	scoped_guard(mutex, &fn->lock) {
		peerlane_bar_revoke_all(fn);
		peerlane_pin_release_all(fn);
	}
	peerlane_function_put(fn);
}

/* No ids: a design picks its own, so functions are bound by driver_override. */
static struct pci_driver peerlane_driver = {
	.name = KBUILD_MODNAME,
	.probe = function_probe,
	.remove = function_remove,
	.shutdown = function_shutdown,
};

/* NULL unless there is such a function, and it is bound to us. */
struct peerlane_function *peerlane_function_get(int domain, u8 bus, u8 devfn)
{
	struct pci_dev *pdev __free(pci_dev_put) = pci_get_domain_bus_and_slot(domain, bus, devfn);
	struct peerlane_function *fn;

	if (!pdev)
		return NULL;

	guard(device)(&pdev->dev);
	if (pdev->driver != &peerlane_driver)
		return NULL;
	fn = pci_get_drvdata(pdev);
	kref_get(&fn->ref);
	return fn;
}

static int __init peerlane_init(void)
{
	int err = peerlane_pool_find() ?: peerlane_node_init();

	if (err)
		return err;
	err = pci_register_driver(&peerlane_driver);
	if (err) {
		peerlane_node_exit();
		return err;
	}
	peerlane_failsafe_init();
	peerlane_pin_init();
	return 0;
}
module_init(peerlane_init);

static void __exit peerlane_exit(void)
{
	peerlane_failsafe_exit();
	pci_unregister_driver(&peerlane_driver);
	peerlane_pin_exit();
	peerlane_node_exit();
}
module_exit(peerlane_exit);

MODULE_DESCRIPTION("Frame pool and FPGA ownership for Peerlane");
MODULE_LICENSE("GPL");
#ifdef PEERLANE_LINUX_6_12
MODULE_IMPORT_NS(DMA_BUF);
#else
MODULE_IMPORT_NS("DMA_BUF");
#endif
