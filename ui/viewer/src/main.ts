document.title = "Belljar";
