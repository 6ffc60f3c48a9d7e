# The faulty link, the register-level models of the cards, and their QEMU adapter.
