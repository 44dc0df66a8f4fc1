"""The public calls on images: as paths, PIL images or arrays, singly or by the folder."""
