# The faulty link, the register-level models of the cards, and their QEMU adapter.

# A card's directory adds its name to rvt_models and defines rvt_<name>_model.
rvt_models = []

subdir('link')
subdir('bnxt')
subdir('hfi')
subdir('pci') # last: it makes the table
