# For a recipe that is of use only on a machine with Peerlane's include. Elsewhere it is skipped,
# and BitBake gives the reason to whoever asks for it.

# nooelint: oelint.task.noanonpython
python () {
    if d.getVar('CLASSOVERRIDE') != 'class-target':
        return
    if not bb.data.inherits_class('peerlane_machine', d):
        raise bb.parse.SkipRecipe('the machine %s is not set up for Peerlane. Set MACHINE = "t1040rdb-64b", or add '
                                  '"require conf/machine/include/peerlane.inc" to your own' % d.getVar('MACHINE'))
    if d.getVar('MLPREFIX'):
        raise bb.parse.SkipRecipe('Peerlane is built for the machine\'s own 64-bit tune only')
}
