mod llama;
