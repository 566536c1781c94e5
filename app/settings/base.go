package settings

import "belljar/assets/recipes"

// BaseImage is what the desktop image is built on where there is no mmdebstrap.
var BaseImage = define("image.base", "debian:"+recipes.Suite+"-slim",
	"Debian's base image, from which a computer without mmdebstrap [builds the desktop image](images.md#the-desktop-image).", text)
