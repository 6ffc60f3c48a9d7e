# A driver's directory adds its name to rvt_drivers and defines rvt_<name>_driver.
