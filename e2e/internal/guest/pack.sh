# Completes the folder root, and packs it into the file disk.
debian=$1 kubelet=$2 port=$3

# The one image that pods use, in the form that `docker save` writes.
mkdir -p layer/bin layer/tmp layer/www
cp "$debian/bin/busybox" layer/bin
for program in sh sleep httpd wget cat echo tail touch; do ln -s busybox "layer/bin/$program"; done
echo ok >layer/www/index.html
tar --create --file layer.tar --directory layer .
digest=$(sha256sum layer.tar | head -c 64)
printf '{"os": "linux", "architecture": "amd64", "config": {"Env": ["PATH=/bin"], "Cmd": ["sleep", "2147483647"]},
  "rootfs": {"type": "layers", "diff_ids": ["sha256:%s"]}}' "$digest" >image.json
echo '[{"RepoTags": ["app:v1", "app:v2", "app:v3"], "Config": "image.json", "Layers": ["layer.tar"]}]' >manifest.json
tar --create --file root/etc/images.tar manifest.json image.json layer.tar

cd root
mkdir -p bin lib/modules opt/cni/bin
chmod +x init
echo "port: $port" >>etc/kubelet.yaml
cp "$kubelet" "$debian/bin/busybox" "$debian/usr/sbin/runc" "$debian/usr/bin/ctr" "$debian/usr/bin/containerd" "$debian/usr/bin/containerd-shim-runc-v2" bin
for plugin in loopback ptp host-local; do cp "$debian/usr/lib/cni/$plugin" opt/cni/bin; done
cp -a "$debian/lib64" .
cp -a "$debian/lib/x86_64-linux-gnu" lib
cp -a "$debian"/usr/lib/x86_64-linux-gnu/libseccomp.* lib/x86_64-linux-gnu
while read -r module; do find "$debian/lib/modules" -name "$module.ko" -exec cp {} lib/modules ';'; done <etc/modules
find . | cpio --create --format newc --quiet >../disk
