// SPDX-License-Identifier: GPL-2.0
/*
 * The device nodes. They are not misc devices: those are opened under one lock, which the
 * hardware watchdog needs too, and our open() may wait for a GPU to be reset.
 */
#include <linux/device.h>
#include <linux/fs.h>
#include <linux/xarray.h>

#include "internal.h"

#define POOL_MINOR	0
/* As many as register_chrdev() takes. */
#define MINORS		XA_LIMIT(1, 255)

static int major;
static DEFINE_XARRAY_ALLOC(functions);

/* Its nodes are for root alone, which is the default: an owner's DMA can reach all of RAM. */
static const struct class node_class = { .name = KBUILD_MODNAME };

int peerlane_node_add(struct peerlane_function *fn)
{
	int err = xa_alloc(&functions, &fn->minor, fn, MINORS, GFP_KERNEL);

	if (err)
		return err;
	err = PTR_ERR_OR_ZERO(device_create(&node_class, &fn->pdev->dev, MKDEV(major, fn->minor),
					    NULL, "%s", fn->name));
	if (err)
		xa_erase(&functions, fn->minor);
	return err;
}

void peerlane_node_remove(struct peerlane_function *fn)
{
	device_destroy(&node_class, MKDEV(major, fn->minor));
	xa_erase(&functions, fn->minor);
}

/* With a reference. NULL for the pool's own node. */
struct peerlane_function *peerlane_node_function(struct inode *inode)
{
	struct peerlane_function *fn;

	if (iminor(inode) == POOL_MINOR)
		return NULL;

	xa_lock(&functions);
	fn = xa_load(&functions, iminor(inode));
	if (fn)
		kref_get(&fn->ref);
	xa_unlock(&functions);
	return fn ?: ERR_PTR(-ENXIO);
}

int peerlane_node_init(void)
{
	int err;

	major = register_chrdev(0, KBUILD_MODNAME, &peerlane_owner_fops);
	if (major < 0)
		return major;
	err = class_register(&node_class);
	if (err)
		goto unregister;
	err = PTR_ERR_OR_ZERO(device_create(&node_class, NULL, MKDEV(major, POOL_MINOR), NULL,
					    KBUILD_MODNAME));
	if (!err)
		return 0;

	class_unregister(&node_class);
unregister:
	unregister_chrdev(major, KBUILD_MODNAME);
	return err;
}

void peerlane_node_exit(void)
{
	device_destroy(&node_class, MKDEV(major, POOL_MINOR));
	class_unregister(&node_class);
	unregister_chrdev(major, KBUILD_MODNAME);
}
