"""`chat.db`, in which Messages on a Mac keeps iMessages and SMS."""
