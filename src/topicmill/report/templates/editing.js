// Editing in the page. Text is only ever set as text.
