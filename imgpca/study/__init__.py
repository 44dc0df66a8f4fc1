"""An image rebuilt from its top k components, and measured. Figures and pages only display it."""
