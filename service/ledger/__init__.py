"""The ledger: which files are known, which frames they hold, and what is still to be measured."""
