"""The optional parts of a site. Each turns on through a group or a variable, and costs nothing while it is off."""
